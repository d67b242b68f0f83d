// Two hops around a customer: their products, segments and list, and those products' attributes and other customers.
//
// It takes $k edges of each type from each node; `sampled` says that there were more.
//
// $customer (text): the customer's id
// $k (integer, 5): the most edges of one type from one node
OPTIONAL MATCH (alias:Alias {id: 'customer:' + $customer})
MATCH (c:Customer {id: coalesce(alias.means, $customer)})-[r]->(near) WHERE r.version IS NULL OR r.version = c.version
WITH c, r, near ORDER BY r.rank, r.times[-1] DESC, near.id
WITH c, type(r) AS type, collect(r) AS edges
UNWIND edges[..toInteger($k)] AS r
WITH c, endNode(r) AS near, collect({edge: r, sampled: size(edges) > $k}) AS first
CALL (c, near, first) {
  UNWIND first AS step
  RETURN 1 AS hop, step.edge AS edge, step.sampled AS sampled
  UNION ALL
  MATCH (near:Product)-[r]->(:Brand|Category|Tag|Entity|PriceRange)
  WITH type(r) AS type, collect(r) AS edges
  UNWIND edges[..toInteger($k)] AS edge
  RETURN 2 AS hop, edge, size(edges) > $k AS sampled
  UNION ALL
  MATCH (near)<-[edge:VIEWED|CARTED|BOUGHT]-(other) WHERE other <> c
  WITH edge LIMIT toInteger($k) + 1
  WITH collect(edge) AS edges
  UNWIND edges[..toInteger($k)] AS edge
  RETURN 2 AS hop, edge, size(edges) > $k AS sampled
}
RETURN hop, startNode(edge) AS subject, edge AS predicate, endNode(edge) AS object, sampled ORDER BY hop
