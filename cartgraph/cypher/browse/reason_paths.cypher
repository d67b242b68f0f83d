// The paths from a customer to a product through one product of their history, $through, which a reason names.
// The kinds and weights are those of why.cypher, except that 'event' is the first step alone.
MATCH (c:Customer {id: $customer})-[e:VIEWED|CARTED|BOUGHT]->(seen:Product {id: $through}) WHERE e.count > 0
// The strongest event: BOUGHT, CARTED and VIEWED happen to sort in that order.
WITH c, e, seen ORDER BY type(e) LIMIT 1
MATCH (p:Product {id: $product})
CALL (c, e, seen, p) {
  MATCH path = (c)-[e]->(seen)
  RETURN 'event' AS kind, 1.0 AS weight, path
  UNION ALL
  MATCH path = (c)-[e]->(seen)-[r:BOUGHT_WITH|VIEWED_WITH|SIMILAR_TO]-(p) WHERE r.version = startNode(r).version
  RETURN toLower(type(r)) AS kind, r.score AS weight, path
  UNION ALL
  MATCH path = (c)-[e]->(seen)-->(attribute:Brand|Category|Tag|Entity)<--(p)
  RETURN 'attribute' AS kind, 1.0 / COUNT { (attribute)<--() } AS weight, path
}
RETURN kind, weight, path ORDER BY weight DESC
