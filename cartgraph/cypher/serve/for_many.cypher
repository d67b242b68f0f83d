// for_you.cypher for many customers in one round trip. Its text replaces the marked line.
UNWIND $requests AS request
CALL (request) {
  CALL (request) {
    // FOR_YOU
  }
  RETURN collect([rank, product_id, name, score, reason, source, price, url, image, reason_code, reason_product_id]) AS rows
}
RETURN request.id AS id, rows
