// Why this product: the paths that lead to it from a customer, the most telling first. None passes another customer.
//
// $customer (text): the customer's id
// $product (text): the product's id
// $n (integer, 3): the most paths of each kind
OPTIONAL MATCH (alias:Alias {id: 'customer:' + $customer})
MATCH (c:Customer {id: coalesce(alias.means, $customer)})
OPTIONAL MATCH (other:Alias {id: 'product:' + $product})
MATCH (p:Product {id: coalesce(other.means, $product)})
WITH c, p, COLLECT {
  MATCH (p)-[r]->(end) WHERE r.derived IS NULL AND (r.version IS NULL OR r.version = p.version)
  RETURN {r: r, end: end}
} AS onward
MATCH (c)-[e:VIEWED|CARTED|BOUGHT]->(seen) WHERE e.count > 0
// Of a product's edges, the strongest: BOUGHT, CARTED and VIEWED happen to sort in that order.
WITH * ORDER BY type(e)
WITH c, p, onward, seen, head(collect(e)) AS e
CALL (c, p, onward, seen, e) {
  WITH * WHERE seen = p
  MATCH path = (c)-[e]->(p)
  RETURN path, 'own' AS kind, 1.0 AS weight
  UNION ALL
  WITH * WHERE seen <> p
  CALL (seen) {
    MATCH (seen)-[r]->(end) WHERE r.derived IS NULL AND (r.version IS NULL OR r.version = seen.version)
    RETURN r, end
  }
  CALL (c, p, onward, seen, e, r, end) {
    WITH * WHERE end = p
    MATCH path = (c)-[e]->(seen)-[r]->(p)
    RETURN path, toLower(type(r)) AS kind, coalesce(r.score, 1.0) AS weight
    UNION ALL
    // A shared attribute tells more, the fewer products have it.
    UNWIND [step IN onward WHERE step.end = end AND end:Brand|Category|Tag|Entity|PriceRange | step.r] AS back
    MATCH path = (c)-[e]->(seen)-[r]->(end)<-[back]-(p)
    RETURN path, 'attribute' AS kind, 1.0 / COUNT { (end)<--() } AS weight
  }
  RETURN path, kind, weight
  UNION ALL
  UNWIND [step IN onward WHERE step.end = seen AND seen <> p | step.r] AS back
  MATCH path = (c)-[e]->(seen)<-[back]-(p)
  RETURN path, toLower(type(back)) AS kind, coalesce(back.score, 1.0) AS weight
}
WITH * ORDER BY weight DESC, type(e), e.times[-1] DESC, seen.id
// One path of a kind for each product that the customer touched.
WITH kind, seen, head(collect({path: path, weight: weight})) AS best
WITH kind, collect(best)[..toInteger($n)] AS paths
UNWIND paths AS best
RETURN kind, best.weight AS weight, best.path AS path
ORDER BY coalesce({own: 0, bought_with: 1, viewed_with: 2, similar_to: 3, attribute: 5}[kind], 4), kind, weight DESC
