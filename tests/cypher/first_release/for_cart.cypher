// What goes with a cart: its products' partners, then their alternatives, then what is trending.
//
// $cart (texts): the ids of the products in it, which are never in the list
// $n (integer, 10): how many rows
MATCH (shop:Cartgraph {id: 'shop'})
WITH shop, COLLECT {
  UNWIND $cart AS id
  OPTIONAL MATCH (alias:Alias {id: 'product:' + id})
  MATCH (product:Product {id: coalesce(alias.means, id)})
  RETURN DISTINCT product
} AS cart
UNWIND cart + shop AS owner
WITH cart, owner, owner.version AS version
MATCH (owner)-[r:BOUGHT_WITH|VIEWED_WITH|SIMILAR_TO|TRENDING|BEST_SELLER|PIN_RULE|PAIR_RULE]->(p)
WHERE (r.version = version OR r.from <= timestamp() < r.until) AND p.available AND NOT p IN cart
WITH p, r, coalesce(owner.name, owner.id) AS name ORDER BY r.score DESC, r.place, name
// Partners of several products in the cart add up, and the strongest is named.
WITH p, type(r) AS type, toFloat(sum(r.score)) AS score, head(collect(name)) AS name, min(r.place) AS placed
WITH p, placed, score, CASE type
  WHEN 'BOUGHT_WITH' THEN {turn: 1, source: 'bought_with', reason: 'bought with ' + name}
  WHEN 'VIEWED_WITH' THEN {turn: 2, source: 'viewed_with', reason: 'viewed with ' + name}
  WHEN 'SIMILAR_TO' THEN {turn: 3, source: 'similar', reason: 'similar to ' + name}
  WHEN 'TRENDING' THEN {turn: 4, source: 'trending', reason: 'trending now'}
  WHEN 'BEST_SELLER' THEN {turn: 5, source: 'best_seller', reason: 'a best seller'}
  WHEN 'PIN_RULE' THEN {turn: 6, source: 'pin_rule', reason: 'picked by the shop'}
  ELSE {turn: 7, source: 'pair_rule', reason: 'goes with ' + name}
END AS row ORDER BY row.turn
WITH p, placed, head(collect(row {.*, p: p, placed: placed, score: score})) AS row ORDER BY row.turn, row.score DESC, p.id
WITH collect(row) AS rows
// The shop's rules: what they place comes first, a boost divides a rank, and a block beats both.
UNWIND range(1, size(rows)) AS rank
WITH rank, rows[rank - 1] AS row, rows[rank - 1].p AS p
WHERE NOT EXISTS { (p)<-[b:BLOCK_RULE]-() WHERE b.from <= timestamp() < b.until }
WITH *, CASE WHEN row.placed IS NULL THEN
  reduce(w = 1.0, x IN [(p)<-[b:BOOST_RULE]-() WHERE b.from <= timestamp() < b.until | b.weight] | w * x)
END AS boost
WITH *, CASE WHEN boost IS NULL THEN [0, row.placed, -COUNT { (p)<-[:BOUGHT]-() }] ELSE [1, rank / boost, rank] END AS place
ORDER BY place
WITH p, min(place) AS place, head(collect(row {.*, boost: boost})) AS row ORDER BY place, p.id LIMIT toInteger($n)
WITH collect(row) AS rows
UNWIND range(1, size(rows)) AS rank
WITH rank, rows[rank - 1] AS row
RETURN rank, row.p.id AS product_id, row.p.name AS name, row.score AS score, row.reason AS reason,
  CASE WHEN row.boost <> 1 THEN 'boost_rule' ELSE row.source END AS source,
  row.p.price AS price, row.p.url AS url, row.p.image AS image
