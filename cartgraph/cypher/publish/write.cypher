// Write lists under their new versions, which readers ignore until the flip. An edge to a blocked product is withheld.
// Owner i has the rows from $starts[i] up to $starts[i + 1]. $product points into $products, so that each is looked up
// once, and $reason into $reasons, which are [text, code, template, product]. Only customers' lists have reasons.
MATCH (shop:Cartgraph {id: 'shop'})
WITH coalesce(shop.withheld, []) AS blocked
WITH COLLECT { UNWIND $products AS id OPTIONAL MATCH (p:Product {id: id}) RETURN p } AS products,
  [id IN $products | id IN blocked] AS withheld
UNWIND range(0, size($owners) - 1) AS i
MATCH (owner:`Label` {id: $owners[i]})
UNWIND range($starts[i], $starts[i + 1] - 1) AS row
WITH owner, i, row, products[$product[row]] AS p, withheld[$product[row]] AS withheld, $reasons[$reason[row]] AS reason
WHERE p IS NOT NULL  // a load may have merged it into another while the model trained
CREATE (owner)-[:`TYPE` {
  rank: row - $starts[i] + 1, score: $score[row], repeat: $bought[row] > 0, bought: nullIf($bought[row], 0),
  reason: reason[0], reason_code: reason[1], reason_template: reason[2], reason_product_id: reason[3],
  model: $model, version: CASE WHEN withheld THEN -1 - $versions[i] ELSE $versions[i] END
}]->(p)
