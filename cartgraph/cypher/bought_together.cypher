// What is bought in the same order as a product, beyond what popularity explains.
//
// $product (text): the product's id
// $n (integer, 10): the most rows
MATCH (product:Product {id: $product})
WITH product, product.version AS version
MATCH (product)-[r:BOUGHT_WITH]->(p) WHERE r.version = version AND p.available
RETURN r.rank AS rank, p.id AS product_id, p.name AS name, r.score AS score,
  'bought with ' + coalesce(product.name, product.id) AS reason, 'bought_with' AS source,
  p.price AS price, p.url AS url, p.image AS image
ORDER BY rank LIMIT toInteger($n)
