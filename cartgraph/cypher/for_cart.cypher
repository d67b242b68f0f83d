// What goes with a cart: its products' partners, then their alternatives, then what is trending.
//
// $cart (texts): the ids of the products in it, which are never in the list
// $n (integer, 10): how many rows
CALL () {
  MATCH (owner:Product) WHERE owner.id IN $cart RETURN owner
  UNION ALL
  MATCH (owner:Cartgraph {id: 'shop'}) RETURN owner
}
WITH owner, owner.version AS version
MATCH (owner)-[r:BOUGHT_WITH|VIEWED_WITH|SIMILAR_TO|TRENDING|BEST_SELLER]->(p)
WHERE r.version = version AND p.available AND NOT p.id IN $cart
WITH p, r, coalesce(owner.name, owner.id) AS name ORDER BY r.score DESC, name
// Partners of several products in the cart add up, and the strongest is named.
WITH p, type(r) AS type, sum(r.score) AS score, head(collect(name)) AS name
WITH p, CASE type
  WHEN 'BOUGHT_WITH' THEN {place: 1, score: score, source: 'bought_with', reason: 'bought with ' + name}
  WHEN 'VIEWED_WITH' THEN {place: 2, score: score, source: 'viewed_with', reason: 'viewed with ' + name}
  WHEN 'SIMILAR_TO' THEN {place: 3, score: score, source: 'similar', reason: 'similar to ' + name}
  WHEN 'TRENDING' THEN {place: 4, score: score, source: 'trending', reason: 'trending now'}
  ELSE {place: 5, score: score, source: 'best_seller', reason: 'a best seller'}
END AS row ORDER BY row.place
WITH p, head(collect(row)) AS row ORDER BY row.place, row.score DESC, p.id LIMIT toInteger($n)
WITH collect(p) AS products, collect(row) AS rows
UNWIND range(1, size(rows)) AS rank
WITH rank, products[rank - 1] AS p, rows[rank - 1] AS row
RETURN rank, p.id AS product_id, p.name AS name, row.score AS score, row.reason AS reason, row.source AS source,
  p.price AS price, p.url AS url, p.image AS image
