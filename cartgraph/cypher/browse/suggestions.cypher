// What an empty search suggests: the best sellers, and customers of theirs who have a modest history.
MATCH (shop:Cartgraph {id: 'shop'})-[r:BEST_SELLER|TRENDING]->(p) WHERE r.version = shop.version AND p.available
WITH p ORDER BY type(r), r.rank
WITH collect(DISTINCT p)[..$n] AS products
RETURN [p IN products | p.id] AS products, COLLECT {
  UNWIND products AS p
  CALL (p) { MATCH (p)<-[:BOUGHT|VIEWED]-(c) RETURN c LIMIT $scan }
  WITH DISTINCT c WHERE c.guest IS NULL
  RETURN c.id ORDER BY abs(COUNT { (c)-[:VIEWED|CARTED|BOUGHT]->() } - 15), c.id LIMIT $n
} AS customers
