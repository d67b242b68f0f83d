// Some customers who have events with these products, and which of the products each has.
MATCH (c:Customer)-[:VIEWED|CARTED|BOUGHT|RETURNED]->(p:Product)
WHERE p.id IN $products
WITH DISTINCT c LIMIT $limit
RETURN collect(c.id) AS customers,
  collect([(c)-[:VIEWED|CARTED|BOUGHT|RETURNED]->(p) WHERE p.id IN $products | p.id]) AS products
