// A customer's list, less what has sold out or been bought since, filtered, and filled up to n.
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
OPTIONAL MATCH (c:Customer {id: toString(ask.id)})
// The version is read once, so a publish that flips it meanwhile cannot mix two lists.
WITH ask, c, c.version AS version, toInteger(coalesce(ask.n, 10)) AS n,
  any(key IN keys(ask) WHERE NOT key IN ['id', 'n'] AND ask[key] <> false) AS filtered
CALL (c, version) {
  MATCH (c)-[r:RECOMMENDED]->(p) WHERE r.version = version AND p.available
  OPTIONAL MATCH (c)-[b:BOUGHT]->(p)
  WITH r, p WHERE coalesce(b.count, 0) <= coalesce(r.bought, 0)
  WITH r, p ORDER BY r.rank
  RETURN collect({p: p, r: r}) AS own
}

// Most calls skip this part, which filters, and fills up from other sources.
CALL (ask, c, n, filtered, own) {
  UNWIND CASE WHEN filtered OR size(own) < n THEN ['shop'] END AS claim
  MATCH (shop:Cartgraph {id: claim})
  OPTIONAL MATCH (c)-[e:VIEWED|CARTED|BOUGHT]->(seen) WHERE e.count > 0
  WITH shop, e, seen ORDER BY e.times[-1] DESC, seen.id
  WITH shop, collect(DISTINCT seen) AS touched, collect(CASE WHEN ask.new_only OR e:BOUGHT THEN seen END) AS had
  OPTIONAL MATCH (category:Category) WHERE category.id IN [] + ask.category
  WITH shop, touched, had, collect(category) AS categories
  WITH touched, had, touched[..5] + categories + shop AS owners
  WITH had, own + [row IN COLLECT {
    // The lists of their five newest products, then the charts of the category and of the whole shop.
    UNWIND range(0, size(owners) - 1) AS i
    WITH i, owners[i] AS owner, owners[i].version AS version
    MATCH (owner)-[r:BOUGHT_WITH|VIEWED_WITH|SIMILAR_TO|TRENDING|BEST_SELLER]->(p) WHERE r.version = version
    RETURN {p: p, r: r}
    ORDER BY CASE type(r) WHEN 'TRENDING' THEN [2, i] WHEN 'BEST_SELLER' THEN [3, i] ELSE [1] END, r.rank, i, type(r)
  } + COLLECT {
    // Last, a capped sample of the brand, tag or category that was asked for.
    UNWIND [] + coalesce(ask.brand, ask.tag, ask.category) AS id
    MATCH (shelf:Brand|Tag|Category {id: id})
    MATCH (shelf)<-[:SUBCATEGORY_OF*0..]-()<-[:IN_CATEGORY|OF_BRAND|TAGGED]-(p)
    RETURN {p: p} LIMIT 1000
  } WHERE NOT row.p IN touched] AS rows
  UNWIND range(0, size(rows) - 1) AS place
  WITH had, place, rows[place] AS row, rows[place].p AS p
  WHERE p.available AND NOT (coalesce(ask.new_only OR ask.not_bought, false) AND p IN had)
    AND (ask.category IS NULL
      OR EXISTS { (p)-[:IN_CATEGORY]->()-[:SUBCATEGORY_OF*0..]->(a) WHERE a.id IN [] + ask.category })
    AND (ask.brand IS NULL OR EXISTS { (p)-[:OF_BRAND]->(a) WHERE a.id IN [] + ask.brand })
    AND (ask.tag IS NULL OR EXISTS { (p)-[:TAGGED]->(a) WHERE a.id IN [] + ask.tag })
    AND (ask.min_price IS NULL OR p.price >= ask.min_price)
    AND (ask.max_price IS NULL OR p.price <= ask.max_price)
    AND (ask.exclude IS NULL OR NOT p.id IN [] + ask.exclude)
  WITH p, min(place) AS place, head(collect(row)) AS row ORDER BY place
  RETURN collect(row) AS filled
}

WITH CASE WHEN filtered OR size(own) < n THEN filled ELSE own END[..n] AS rows
UNWIND range(1, size(rows)) AS rank
WITH rank, rows[rank - 1].p AS p, rows[rank - 1].r AS r
RETURN rank, p.id AS product_id, p.name AS name, coalesce(r.score, 0.0) AS score,
  coalesce(r.reason, CASE type(r) WHEN 'TRENDING' THEN 'trending now' WHEN 'BEST_SELLER' THEN 'a best seller'
    ELSE replace(toLower(type(r)), '_', ' ') + ' ' + coalesce(startNode(r).name, startNode(r).id) END,
    'in the catalogue') AS reason,
  CASE type(r) WHEN 'RECOMMENDED' THEN 'personal' WHEN 'SIMILAR_TO' THEN 'similar'
    ELSE coalesce(toLower(type(r)), 'catalogue') END AS source,
  p.price AS price, p.url AS url, p.image AS image
