// Give existing event relationships their merged lists, in place, so that a reader never misses one.
UNWIND range(0, size($customers) - 1) AS j
MATCH (c:Customer {id: $customers[j]}), (p:Product {id: $products[j]})
MATCH (c)-[r:VIEWED|CARTED|BOUGHT|RETURNED]->(p)
WHERE type(r) = $types[j]
SET r.count = $count[j], r.times = $times[j], r.sessions = $sessions[j], r.quantities = $quantities[j],
  r.prices = $prices[j], r.undone = $undone[j],
  r.first = CASE WHEN $first[j] IS NOT NULL THEN datetime({epochMillis: $first[j]}) END,
  r.last = CASE WHEN $last[j] IS NOT NULL THEN datetime({epochMillis: $last[j]}) END
