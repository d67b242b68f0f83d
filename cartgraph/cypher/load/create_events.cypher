// New event relationships of one type. Those of customer i are at positions $starts[i] up to $starts[i + 1].
// $product points into $products, so that each is looked up once.
WITH COLLECT { UNWIND $products AS id OPTIONAL MATCH (p:Product {id: id}) USING INDEX p:Product(id) RETURN p } AS products
UNWIND range(0, size($customers) - 1) AS i
MERGE (c:Customer {id: $customers[i]})
ON CREATE SET c.guest = CASE WHEN $guests[i] THEN true END
SET c.changed = timestamp()
WITH c, i, products
UNWIND range($starts[i], $starts[i + 1] - 1) AS j
WITH c, j, products[$product[j]] AS p
CREATE (c)-[:`TYPE` {
  count: $count[j], times: $times[j], sessions: $sessions[j], quantities: $quantities[j], prices: $prices[j],
  undone: $undone[j], origins: $origins[j],
  loads: $loads[j], lines: $lines[j], product_origins: $product_origins[j], records: $records[j],
  first: CASE WHEN $first[j] IS NOT NULL THEN datetime.fromEpochMillis($first[j]) END,
  last: CASE WHEN $last[j] IS NOT NULL THEN datetime.fromEpochMillis($last[j]) END
}]->(p)
