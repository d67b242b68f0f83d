// What is viewed in the same session as a product, beyond what popularity explains.
//
// $product (text): the product's id
// $n (integer, 10): the most rows
MATCH (product:Product {id: $product})
WITH product, product.version AS version
MATCH (product)-[r:VIEWED_WITH]->(p) WHERE r.version = version AND p.available
RETURN r.rank AS rank, p.id AS product_id, p.name AS name, r.score AS score,
  'viewed with ' + coalesce(product.name, product.id) AS reason, 'viewed_with' AS source,
  p.price AS price, p.url AS url, p.image AS image
ORDER BY rank LIMIT toInteger($n)
