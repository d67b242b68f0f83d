// A customer's list, less what has sold out or been bought since, filtered, under the shop's rules, and filled up to n.
//
// Cypher has no optional parameters, so $customer is either the id alone or a map of the id and any options:
//   {id: '17850', n: 6, category: 'Kitchen > Teapots', max_price: 30}
//
// $customer (text): the customer's id. An unknown one gets what is trending
// $customer.n (integer, 10): how many rows
// $customer.category (texts, null): a category's path, with its subtree, or a list of them
// $customer.brand (texts, null): a brand, or a list of them
// $customer.tag (texts, null): a tag, or a list of them
// $customer.min_price (number, null): the lowest price
// $customer.max_price (number, null): the highest price
// $customer.exclude (texts, null): products to leave out
// $customer.not_bought (boolean, false): leave out what they have bought
// $customer.new_only (boolean, false): and also what they have viewed or carted
WITH CASE WHEN $customer IS :: MAP THEN $customer ELSE {id: $customer} END AS ask
MATCH (shop:Cartgraph {id: 'shop'})
OPTIONAL MATCH (alias:Alias {id: 'customer:' + toString(ask.id)})
OPTIONAL MATCH (c:Customer {id: coalesce(alias.means, toString(ask.id))})
// The version is read once, so a publish that flips it meanwhile cannot mix two lists.
WITH ask, shop, c, c.version AS version, c.control IS NOT NULL AS control, toInteger(coalesce(ask.n, 10)) AS n,
  any(key IN keys(ask) WHERE NOT key IN ['id', 'n'] AND ask[key] <> false)
    OR EXISTS { (shop)-[r:BLOCK_RULE|PIN_RULE|BOOST_RULE]->() WHERE r.from <= timestamp() < r.until } AS altered
CALL (c, version, control) {
  MATCH (c)-[r:RECOMMENDED]->(p) WHERE r.version = version AND p.available AND NOT control
  OPTIONAL MATCH (c)-[b:BOUGHT]->(p)
  WITH r, p WHERE coalesce(b.count, 0) <= coalesce(r.bought, 0)
  WITH r, p ORDER BY r.rank
  RETURN collect({p: p, r: r}) AS own
}

// Most calls skip this part, which fills up from other sources, filters, and applies the rules.
CALL (ask, shop, c, control, n, altered, own) {
  UNWIND CASE WHEN altered OR size(own) < n THEN [ask.new_only OR shop.new_only] END AS new_only
  OPTIONAL MATCH (c)-[e:VIEWED|CARTED|BOUGHT]->(seen) WHERE e.count > 0
  WITH new_only, e, seen ORDER BY e.times[-1] DESC, seen.id
  WITH new_only, collect(DISTINCT CASE WHEN NOT control THEN seen END) AS touched,
    collect(CASE WHEN new_only OR (e:BOUGHT AND (ask.not_bought OR shop.not_bought)) THEN seen END) AS had
  OPTIONAL MATCH (category:Category) WHERE category.id IN [] + ask.category
  WITH touched, had, collect(category) AS categories
  WITH touched, had, touched[..5] + categories + shop AS owners
  WITH had, own + [row IN COLLECT {
    // The lists of their five newest products, then the charts of the category and of the whole shop.
    UNWIND range(0, size(owners) - 1) AS i
    WITH i, owners[i] AS owner, owners[i].version AS version
    MATCH (owner)-[r:BOUGHT_WITH|VIEWED_WITH|SIMILAR_TO|TRENDING|BEST_SELLER]->(p)
    WHERE r.version = version AND (r:BEST_SELLER OR NOT control)
    RETURN {p: p, r: r}
    ORDER BY CASE type(r) WHEN 'TRENDING' THEN [2, i] WHEN 'BEST_SELLER' THEN [3, i] ELSE [1] END, r.rank, i, type(r)
  } + COLLECT {
    // Then a capped sample of the brand, tag or category that was asked for.
    UNWIND [] + coalesce(ask.brand, ask.tag, ask.category) AS id
    MATCH (shelf:Brand|Tag|Category {id: id})
    MATCH (shelf)<-[:SUBCATEGORY_OF*0..]-()<-[:IN_CATEGORY|OF_BRAND|TAGGED]-(p)
    RETURN {p: p} LIMIT 1000
  } WHERE NOT row.p IN touched]
    + [(shop)-[r:PIN_RULE]->(p) WHERE r.from <= timestamp() < r.until | {p: p, r: r}] AS rows
  UNWIND range(0, size(rows) - 1) AS i
  WITH had, i, rows[i] AS row, rows[i].p AS p
  WHERE p.available AND NOT p IN had
    AND (ask.category IS NULL
      OR EXISTS { (p)-[:IN_CATEGORY]->()-[:SUBCATEGORY_OF*0..]->(a) WHERE a.id IN [] + ask.category })
    AND (ask.brand IS NULL OR EXISTS { (p)-[:OF_BRAND]->(a) WHERE a.id IN [] + ask.brand })
    AND (ask.tag IS NULL OR EXISTS { (p)-[:TAGGED]->(a) WHERE a.id IN [] + ask.tag })
    AND (ask.min_price IS NULL OR p.price >= ask.min_price)
    AND (ask.max_price IS NULL OR p.price <= ask.max_price)
    AND (ask.exclude IS NULL OR NOT p.id IN [] + ask.exclude)
  WITH p, row.r.place AS pinned, min(i) AS i, head(collect(row)) AS row ORDER BY i
  WITH collect(row) AS rows

  // Pins come first, a boost divides a rank within the published length, and a block beats both.
  UNWIND range(1, size(rows)) AS rank
  WITH rank, rows[rank - 1].p AS p, rows[rank - 1].r AS r
  WHERE NOT EXISTS { (p)<-[b:BLOCK_RULE]-() WHERE b.from <= timestamp() < b.until }
  WITH *, CASE WHEN r.place IS NULL AND (rank <= n OR rank <= shop.list_length) THEN
    reduce(w = 1.0, x IN [(p)<-[b:BOOST_RULE]-() WHERE b.from <= timestamp() < b.until | b.weight] | w * x)
  END AS boost
  WITH *, CASE WHEN r:PIN_RULE THEN [0, r.place, -COUNT { (p)<-[:BOUGHT]-() }]
    WHEN boost IS NULL THEN [2, rank] ELSE [1, rank / boost, rank] END AS place ORDER BY place
  WITH p, min(place) AS place, head(collect({p: p, r: r, boost: boost})) AS row ORDER BY place, p.id
  RETURN collect(row) AS filled
}

WITH control, CASE WHEN altered OR size(own) < n THEN filled ELSE own END[..n] AS rows
UNWIND range(1, size(rows)) AS rank
WITH control, rank, rows[rank - 1].p AS p, rows[rank - 1].r AS r, rows[rank - 1].boost AS boost
RETURN rank, p.id AS product_id, p.name AS name, coalesce(r.score, 0.0) AS score,
  coalesce(r.reason, CASE type(r) WHEN 'TRENDING' THEN 'trending now' WHEN 'BEST_SELLER' THEN 'a best seller'
    WHEN 'PIN_RULE' THEN 'picked by the shop'
    ELSE replace(toLower(type(r)), '_', ' ') + ' ' + coalesce(startNode(r).name, startNode(r).id) END,
    'in the catalogue') AS reason,
  CASE WHEN boost <> 1 THEN 'boost_rule' WHEN control AND r.place IS NULL THEN 'control'
    WHEN r:RECOMMENDED THEN 'personal' WHEN r:SIMILAR_TO THEN 'similar'
    ELSE coalesce(toLower(type(r)), 'catalogue') END AS source,
  p.price AS price, p.url AS url, p.image AS image
