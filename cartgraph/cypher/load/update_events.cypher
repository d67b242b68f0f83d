// Give event relationships of one type their merged lists, in place, so that a reader never misses one.
// The parameters are those of create_events.
UNWIND range(0, size($customers) - 1) AS i
MATCH (c:Customer {id: $customers[i]})
USING INDEX c:Customer(id)
SET c.changed = timestamp()
WITH c, i
UNWIND range($starts[i], $starts[i + 1] - 1) AS j
MATCH (p:Product {id: $products[$product[j]]})
USING INDEX p:Product(id)
MATCH (c)-[r:`TYPE`]->(p)
SET r += {
  count: $count[j], times: $times[j], sessions: $sessions[j], quantities: $quantities[j], prices: $prices[j],
  undone: $undone[j], origins: $origins[j],
  loads: $loads[j], lines: $lines[j], product_origins: $product_origins[j], records: $records[j],
  first: CASE WHEN $first[j] IS NOT NULL THEN datetime.fromEpochMillis($first[j]) END,
  last: CASE WHEN $last[j] IS NOT NULL THEN datetime.fromEpochMillis($last[j]) END
}
