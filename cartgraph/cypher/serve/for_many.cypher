// for_you.cypher for many customers in one round trip. Its text takes the place of the marked line.
UNWIND $customers AS asked
CALL (asked) {
  CALL (asked) {
    // FOR_YOU
  }
  RETURN collect([rank, product_id, name, score, reason, source, price, url, image]) AS rows
}
OPTIONAL MATCH (c:Customer {id: asked.id})
RETURN asked.id AS id, rows, c IS NOT NULL AND c.version IS NULL AND c.guest IS NULL AND c.control IS NULL AS unlisted
