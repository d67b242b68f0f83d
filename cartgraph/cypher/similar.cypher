// Alternatives to a product.
//
// $product (text): the product's id
// $n (integer, 10): the most rows
//
// Generated from scripts/list_queries.jinja; make changes there.
OPTIONAL MATCH (alias:Alias {id: 'product:' + $product})
MATCH (product:Product {id: coalesce(alias.means, $product)})
WITH product, product.version AS version
CALL () { MATCH (shop:Cartgraph {id: 'shop'}) RETURN shop }
UNWIND [(product)-[r:SIMILAR_TO]->() WHERE r.version IN [version, -1 - version] | r]
  + [(shop)-[r:PIN_RULE]->() WHERE ('similar' IN r.placements AND r.opens <= timestamp() < r.closes) | r] AS r
WITH *, endNode(r) AS p
WHERE p.available AND p <> product
// The shop's rules: what they place comes first, a boost divides a rank, and a block beats both.
  AND NOT EXISTS { (p)<-[b:BLOCK_RULE]-() WHERE b.from <= timestamp() < b.until }
WITH *, reduce(w = 1.0, x IN [(p)<-[b:BOOST_RULE]-()
  WHERE (b.from <= timestamp() < b.until OR 'similar' IN b.placements AND b.opens <= timestamp() < b.closes) | b.weight] | w * x) AS boost
WITH *, CASE WHEN r.rank IS NULL THEN [0, r.place, -COUNT { (p)<-[:BOUGHT]-() }] ELSE [1, r.rank / boost, r.rank] END AS place
ORDER BY place
WITH shop, p, min(place) AS place, head(collect({p: p, score: coalesce(r.score, 0.0),
  code: CASE WHEN r:PIN_RULE THEN 'pinned' ELSE 'similar' END,
  about: CASE WHEN NOT r:PIN_RULE THEN product END,
  source: CASE WHEN r.rank IS NULL THEN toLower(type(r)) WHEN boost <> 1 THEN 'boost_rule' ELSE 'similar' END
})) AS row ORDER BY place, p.id LIMIT toInteger($n)
WITH shop, collect(row) AS rows
UNWIND range(1, size(rows)) AS rank
WITH shop, rank, rows[rank - 1] AS row, rows[rank - 1].p AS p, rows[rank - 1].code AS code
RETURN rank, p.id AS product_id, p.name AS name, row.score AS score,
  replace(coalesce(shop['reason_' + code], {
    similar: 'similar to {product}', pinned: 'picked by the shop'
  }[code]), '{product}', coalesce(row.about.name, row.about.id, p.name, p.id)) AS reason,
  row.source AS source, p.price AS price, p.url AS url, p.image AS image,
  code AS reason_code, row.about.id AS reason_product_id
