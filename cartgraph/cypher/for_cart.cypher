// What goes with a cart: its products' partners, then their alternatives, then what is trending.
//
// $cart (texts): the ids of the products in it, which are never in the list. Unknown ones are passed over
// $n (integer, 10): how many rows
//
// Generated from scripts/list_queries.jinja; make changes there.
MATCH (shop:Cartgraph {id: 'shop'})
WITH shop, COLLECT {
  UNWIND $cart AS id
  OPTIONAL MATCH (alias:Alias {id: 'product:' + id})
  MATCH (product:Product {id: coalesce(alias.means, id)})
  RETURN DISTINCT product
} AS cart
UNWIND cart + shop AS owner
WITH shop, cart, owner, owner.version AS version
MATCH (owner)-[r:BOUGHT_WITH|VIEWED_WITH|SIMILAR_TO|TRENDING|BEST_SELLER|PIN_RULE|PAIR_RULE]->(p)
WHERE p.available AND NOT p IN cart AND (r.version IN [version, -1 - version]
  OR (r.from <= timestamp() < r.until OR 'cart' IN r.placements AND r.opens <= timestamp() < r.closes))
WITH shop, p, r, owner ORDER BY r.score DESC, r.place, owner.id
// The scores of a partner of several products in the cart add up, and the strongest of those is named.
WITH shop, p, type(r) AS type, sum(coalesce(r.score, 0.0)) AS score, head(collect({owner: owner, place: r.place})) AS best
WITH shop, p, score, best.place AS placed, CASE type
  WHEN 'BOUGHT_WITH' THEN {turn: 1, source: 'bought_with', code: 'bought_with', about: best.owner}
  WHEN 'VIEWED_WITH' THEN {turn: 2, source: 'viewed_with', code: 'viewed_with', about: best.owner}
  WHEN 'SIMILAR_TO' THEN {turn: 3, source: 'similar', code: 'similar', about: best.owner}
  WHEN 'TRENDING' THEN {turn: 4, source: 'trending', code: 'trending'}
  WHEN 'BEST_SELLER' THEN {turn: 5, source: 'best_seller', code: 'best_seller'}
  WHEN 'PIN_RULE' THEN {turn: 6, source: 'pin_rule', code: 'pinned'}
  ELSE {turn: 7, source: 'pair_rule', code: 'paired', about: best.owner}
END AS row ORDER BY row.turn
WITH shop, p, placed, head(collect(row {.*, p: p, placed: placed, score: score})) AS row
ORDER BY row.turn, row.score DESC, p.id
WITH shop, collect(row) AS rows
// The shop's rules: what they place comes first, a boost divides a rank, and a block beats both.
UNWIND range(1, size(rows)) AS rank
WITH shop, rank, rows[rank - 1] AS row, rows[rank - 1].p AS p
WHERE NOT EXISTS { (p)<-[b:BLOCK_RULE]-() WHERE b.from <= timestamp() < b.until }
WITH *, CASE WHEN row.placed IS NULL THEN reduce(w = 1.0, x IN [(p)<-[b:BOOST_RULE]-()
  WHERE (b.from <= timestamp() < b.until OR 'cart' IN b.placements AND b.opens <= timestamp() < b.closes) | b.weight] | w * x) END AS boost
WITH *, CASE WHEN boost IS NULL THEN [0, row.placed, -COUNT { (p)<-[:BOUGHT]-() }] ELSE [1, rank / boost, rank] END AS place
ORDER BY place
WITH shop, p, min(place) AS place,
  head(collect(row {.*, source: CASE WHEN boost <> 1 THEN 'boost_rule' ELSE row.source END})) AS row
ORDER BY place, p.id LIMIT toInteger($n)
WITH shop, collect(row) AS rows
UNWIND range(1, size(rows)) AS rank
WITH shop, rank, rows[rank - 1] AS row, rows[rank - 1].p AS p, rows[rank - 1].code AS code
RETURN rank, p.id AS product_id, p.name AS name, row.score AS score,
  replace(coalesce(shop['reason_' + code], {
    bought_with: 'bought with {product}', viewed_with: 'viewed with {product}', similar: 'similar to {product}',
    trending: 'trending now', best_seller: 'a best seller', pinned: 'picked by the shop',
    paired: 'goes with {product}'
  }[code]), '{product}', coalesce(row.about.name, row.about.id, p.name, p.id)) AS reason,
  row.source AS source, p.price AS price, p.url AS url, p.image AS image,
  code AS reason_code, row.about.id AS reason_product_id
