// Write lists under their new versions, which readers ignore until the flip.
// Owner i has the rows from $starts[i] up to $starts[i + 1]. $product and $reason point into $products and $reasons,
// so that each product is looked up once. $reason and $bought are null on lists that are not a customer's.
WITH COLLECT { UNWIND $products AS id OPTIONAL MATCH (p:Product {id: id}) RETURN p } AS products
UNWIND range(0, size($owners) - 1) AS i
MATCH (owner:`Label` {id: $owners[i]})
UNWIND range($starts[i], $starts[i + 1] - 1) AS row
WITH owner, i, row, products[$product[row]] AS p
WHERE p IS NOT NULL  // a load may have merged it into another while the model trained
CREATE (owner)-[:`TYPE` {
  rank: row - $starts[i] + 1, score: $score[row], reason: $reasons[$reason[row]], repeat: $bought[row] > 0,
  bought: nullIf($bought[row], 0), model: $model, version: $versions[i]
}]->(p)
