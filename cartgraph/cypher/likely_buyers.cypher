// The customers on whose lists a product stands highest.
//
// It reads 1,000 of those lists; `sampled` says that there were more.
//
// $product (text): the product's id
// $n (integer, 10): the most rows
OPTIONAL MATCH (other:Alias {id: 'product:' + $product})
MATCH (p:Product {id: coalesce(other.means, $product)})
WITH p, COUNT { (p)<-[:RECOMMENDED]-() } > 1000 AS sampled
CALL (p) {
  MATCH (p)<-[r:RECOMMENDED]-(c) RETURN r, c LIMIT 1000
}
WITH * WHERE r.version = c.version
RETURN c.id AS customer_id, r.rank AS rank, r.score AS score, r.repeat AS repeat, r.reason AS reason, sampled
ORDER BY rank, score DESC, customer_id LIMIT toInteger($n)
