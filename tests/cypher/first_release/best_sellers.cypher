// The products with the most buyers.
//
// $category (text, null): a category's path, with its subtree; null for the whole shop
// $n (integer, 10): the most rows
MATCH (shop:Cartgraph {id: 'shop'})
OPTIONAL MATCH (category:Category {id: $category})
WITH shop, category, CASE WHEN $category IS NULL THEN shop ELSE category END AS shelf
WITH shop, category, shelf, shelf.version AS version
UNWIND [(shelf)-[r:BEST_SELLER]->() WHERE r.version = version | r]
  + [(shop)-[r:PIN_RULE]->() WHERE r.from <= timestamp() < r.until | r] AS r
WITH *, endNode(r) AS p
WHERE p.available
  AND ($category IS NULL OR EXISTS { (p)-[:IN_CATEGORY]->()-[:SUBCATEGORY_OF*0..]->(a) WHERE a.id = $category })
// The shop's rules: what they place comes first, a boost divides a rank, and a block beats both.
  AND NOT EXISTS { (p)<-[b:BLOCK_RULE]-() WHERE b.from <= timestamp() < b.until }
WITH *, reduce(w = 1.0, x IN [(p)<-[b:BOOST_RULE]-() WHERE b.from <= timestamp() < b.until | b.weight] | w * x) AS boost
WITH *, CASE WHEN r.rank IS NULL THEN [0, r.place, -COUNT { (p)<-[:BOUGHT]-() }] ELSE [1, r.rank / boost, r.rank] END AS place
ORDER BY place
WITH p, min(place) AS place, head(collect({p: p, score: coalesce(r.score, 0.0),
  reason: CASE WHEN r:PIN_RULE THEN 'picked by the shop' ELSE 'a best seller' END,
  source: CASE WHEN r.rank IS NULL THEN toLower(type(r)) WHEN boost <> 1 THEN 'boost_rule' ELSE 'best_seller' END
})) AS row ORDER BY place, p.id LIMIT toInteger($n)
WITH collect(row) AS rows
UNWIND range(1, size(rows)) AS rank
WITH rank, rows[rank - 1] AS row
RETURN rank, row.p.id AS product_id, row.p.name AS name, row.score AS score, row.reason AS reason, row.source AS source,
  row.p.price AS price, row.p.url AS url, row.p.image AS image
