// New event relationships of one type. Those of customer i are at positions $starts[i] up to $starts[i + 1].
UNWIND range(0, size($customers) - 1) AS i
MERGE (c:Customer {id: $customers[i]})
ON CREATE SET c.guest = CASE WHEN $guests[i] THEN true END
WITH c, i
UNWIND range($starts[i], $starts[i + 1] - 1) AS j
MATCH (p:Product {id: $products[j]})
USING INDEX p:Product(id)
CREATE (c)-[:`TYPE` {
  count: $count[j], times: $times[j], sessions: $sessions[j], quantities: $quantities[j], prices: $prices[j],
  undone: $undone[j],
  first: CASE WHEN $first[j] IS NOT NULL THEN datetime({epochMillis: $first[j]}) END,
  last: CASE WHEN $last[j] IS NOT NULL THEN datetime({epochMillis: $last[j]}) END
}]->(p)
