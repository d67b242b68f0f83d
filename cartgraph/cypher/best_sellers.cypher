// The products with the most buyers.
//
// $category (text, null): a category's path, with its subtree; null for the whole shop
// $n (integer, 10): the most rows
CALL () {
  MATCH (shelf:Cartgraph {id: 'shop'}) WHERE $category IS NULL RETURN shelf
  UNION ALL
  MATCH (shelf:Category {id: $category}) RETURN shelf
}
WITH shelf, shelf.version AS version
MATCH (shelf)-[r:BEST_SELLER]->(p) WHERE r.version = version AND p.available
RETURN r.rank AS rank, p.id AS product_id, p.name AS name, r.score AS score, 'a best seller' AS reason,
  'best_seller' AS source, p.price AS price, p.url AS url, p.image AS image
ORDER BY rank LIMIT toInteger($n)
