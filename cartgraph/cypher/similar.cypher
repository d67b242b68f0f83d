// Alternatives to a product.
//
// $product (text): the product's id
// $n (integer, 10): the most rows
MATCH (product:Product {id: $product})
WITH product, product.version AS version
MATCH (product)-[r:SIMILAR_TO]->(p) WHERE r.version = version AND p.available
RETURN r.rank AS rank, p.id AS product_id, p.name AS name, r.score AS score,
  'similar to ' + coalesce(product.name, product.id) AS reason, 'similar' AS source,
  p.price AS price, p.url AS url, p.image AS image
ORDER BY rank LIMIT toInteger($n)
