// What is viewed in the same session as a product, beyond what popularity explains.
//
// $product (text): the product's id
// $n (integer, 10): the most rows
OPTIONAL MATCH (alias:Alias {id: 'product:' + $product})
MATCH (product:Product {id: coalesce(alias.means, $product)})
MATCH (shop:Cartgraph {id: 'shop'})
WITH product, shop, product.version AS version, coalesce(product.name, product.id) AS name
UNWIND [product, shop] AS owner
MATCH (owner)-[r:VIEWED_WITH|PIN_RULE]->(p)
WHERE (r.version = version OR r.from <= timestamp() < r.until) AND p.available AND p <> product
// The shop's rules: what they place comes first, a boost divides a rank, and a block beats both.
  AND NOT EXISTS { (p)<-[b:BLOCK_RULE]-() WHERE b.from <= timestamp() < b.until }
WITH *, reduce(w = 1.0, x IN [(p)<-[b:BOOST_RULE]-() WHERE b.from <= timestamp() < b.until | b.weight] | w * x) AS boost
WITH *, CASE WHEN r.rank IS NULL THEN [0, r.place, -COUNT { (p)<-[:BOUGHT]-() }] ELSE [1, r.rank / boost, r.rank] END AS place
ORDER BY place
WITH p, min(place) AS place, head(collect({p: p, score: coalesce(r.score, 0.0),
  reason: CASE WHEN r:PIN_RULE THEN 'picked by the shop' ELSE 'viewed with ' + name END,
  source: CASE WHEN r.rank IS NULL THEN toLower(type(r)) WHEN boost <> 1 THEN 'boost_rule' ELSE 'viewed_with' END
})) AS row ORDER BY place, p.id LIMIT toInteger($n)
WITH collect(row) AS rows
UNWIND range(1, size(rows)) AS rank
WITH rank, rows[rank - 1] AS row
RETURN rank, row.p.id AS product_id, row.p.name AS name, row.score AS score, row.reason AS reason, row.source AS source,
  row.p.price AS price, row.p.url AS url, row.p.image AS image
