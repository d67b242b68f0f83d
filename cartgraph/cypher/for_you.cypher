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
// $customer.where (texts, null): catalogue columns' values, as 'colour:red'. One value of each column must match
// $customer.min_price (number, null): the lowest price
// $customer.max_price (number, null): the highest price
// $customer.exclude (texts, null): products to leave out
// $customer.max_repeats (count, null): at most this many rows that they have already bought
// $customer.not_bought (boolean, false): leave out what they have bought
// $customer.new_only (boolean, false): and also what they have viewed or carted
//
// Generated from scripts/list_queries.jinja; make changes there.
WITH CASE WHEN $customer IS :: MAP THEN $customer ELSE {id: $customer} END AS ask
MATCH (shop:Cartgraph {id: 'shop'})
OPTIONAL MATCH (alias:Alias {id: 'customer:' + toString(ask.id)})
OPTIONAL MATCH (c:Customer {id: coalesce(alias.means, toString(ask.id))})
// The version is read once, so a publish that changes it meanwhile cannot mix two lists.
WITH ask, shop, c, c.version AS version, c.control IS NOT NULL AS control, toInteger(coalesce(ask.n, 10)) AS n,
  any(key IN keys(ask) WHERE NOT key IN ['id', 'n'] AND ask[key] <> false)
    OR EXISTS { (shop)-[r:BLOCK_RULE|PIN_RULE|BOOST_RULE]->()
      WHERE (r.from <= timestamp() < r.until OR 'for_you' IN r.placements AND r.opens <= timestamp() < r.closes) } AS altered
CALL (c, version, control) {
  MATCH (c)-[r:RECOMMENDED]->(p) WHERE r.version IN [version, -1 - version] AND p.available AND NOT control
  OPTIONAL MATCH (c)-[b:BOUGHT]->(p)
  WITH r, p WHERE coalesce(b.count, 0) <= coalesce(r.bought, 0)
  WITH r, p ORDER BY r.rank
  RETURN collect({p: p, r: r}) AS own
}

// Most calls skip this part, which fills up from other sources, filters, and applies the rules.
CALL (ask, shop, c, control, n, altered, own) {
  UNWIND CASE WHEN altered OR size(own) < n THEN [ask.new_only OR shop.new_only] END AS new_only
  WITH new_only, COLLECT {
    MATCH (c)-[e:VIEWED|CARTED|BOUGHT]->(seen) WHERE e.count > 0
    RETURN e ORDER BY e.times[-1] DESC, seen.id
  } AS events
  WITH COLLECT { UNWIND events AS e WITH e WHERE NOT control RETURN DISTINCT endNode(e) } AS touched,
    [e IN events WHERE new_only OR (e:BOUGHT AND (ask.not_bought OR shop.not_bought)) | endNode(e)] AS had,
    COLLECT { MATCH (category:Category) WHERE category.id IN [] + ask.category RETURN category } AS categories
  WITH touched, had, touched[..5] + categories + shop AS owners
  WITH had, own + [row IN COLLECT {
    // The lists of their five newest products, then the top lists of the category and of the whole shop.
    UNWIND range(0, size(owners) - 1) AS i
    WITH i, owners[i] AS owner, owners[i].version AS owners_version
    MATCH (owner)-[r:BOUGHT_WITH|VIEWED_WITH|SIMILAR_TO|TRENDING|BEST_SELLER]->(p)
    WHERE r.version IN [owners_version, -1 - owners_version] AND (r:BEST_SELLER OR NOT control)
    RETURN {p: p, r: r}
    ORDER BY CASE type(r) WHEN 'TRENDING' THEN [2, i] WHEN 'BEST_SELLER' THEN [3, i] ELSE [1] END, r.rank, i, type(r)
  } + COLLECT {
    // Then a capped sample of the brand, tag or category that was asked for.
    UNWIND [] + coalesce(ask.brand, ask.tag, ask.category, ask.where) AS id
    MATCH (attribute:Brand|Tag|Category {id: id})
    MATCH (attribute)<-[:SUBCATEGORY_OF*0..]-()<-[:IN_CATEGORY|OF_BRAND|TAGGED]-(p)
    RETURN {p: p} LIMIT 1000
  } WHERE NOT row.p IN touched]
    + [(shop)-[r:PIN_RULE]->(p)
      WHERE (r.from <= timestamp() < r.until OR 'for_you' IN r.placements AND r.opens <= timestamp() < r.closes) | {p: p, r: r}] AS rows
  UNWIND range(0, size(rows) - 1) AS i
  WITH had, i, rows[i] AS row, rows[i].p AS p
  WHERE p.available AND NOT p IN had
    AND (ask.category IS NULL
      OR EXISTS { (p)-[:IN_CATEGORY]->()-[:SUBCATEGORY_OF*0..]->(a) WHERE a.id IN [] + ask.category })
    AND (ask.brand IS NULL OR EXISTS { (p)-[:OF_BRAND]->(a) WHERE a.id IN [] + ask.brand })
    AND (ask.tag IS NULL OR EXISTS { (p)-[:TAGGED]->(a) WHERE a.id IN [] + ask.tag })
    AND (ask.where IS NULL OR all(value IN [] + ask.where WHERE EXISTS {
      (p)-[:TAGGED]->(a) WHERE a.id IN [] + ask.where AND a.id STARTS WITH split(value, ':')[0] + ':'
    }))
    AND (ask.min_price IS NULL OR p.price >= ask.min_price)
    AND (ask.max_price IS NULL OR p.price <= ask.max_price)
    AND (ask.exclude IS NULL OR NOT p.id IN [] + ask.exclude)
  WITH p, row.r.place AS pinned, min(i) AS i, head(collect(row)) AS row ORDER BY i
  WITH collect(row) AS rows
  WITH rows, COLLECT {
    UNWIND CASE WHEN ask.max_repeats IS NOT NULL THEN rows END AS row
    WITH row, row.p AS p WHERE row.r.place IS NULL AND EXISTS { (c)-[b:BOUGHT]->(p) WHERE b.count > 0 }
    RETURN row
  }[toInteger(coalesce(ask.max_repeats, 0))..] AS surplus
  WITH [row IN rows WHERE NOT row IN surplus] AS rows

  // Pins come first, a boost divides a rank within the published length, and a block beats both.
  UNWIND range(1, size(rows)) AS rank
  WITH rank, rows[rank - 1].p AS p, rows[rank - 1].r AS r
  WHERE NOT EXISTS { (p)<-[b:BLOCK_RULE]-() WHERE b.from <= timestamp() < b.until }
  WITH *, CASE WHEN r.place IS NULL AND (rank <= n OR rank <= shop.list_length) THEN
    reduce(w = 1.0, x IN [(p)<-[b:BOOST_RULE]-()
      WHERE (b.from <= timestamp() < b.until OR 'for_you' IN b.placements AND b.opens <= timestamp() < b.closes) | b.weight] | w * x)
  END AS boost
  WITH *, CASE WHEN r:PIN_RULE THEN [0, r.place, -COUNT { (p)<-[:BOUGHT]-() }]
    WHEN boost IS NULL THEN [2, rank] ELSE [1, rank / boost, rank] END AS place ORDER BY place
  WITH p, min(place) AS place, head(collect({p: p, r: r, boost: boost})) AS row ORDER BY place, p.id
  RETURN collect(row) AS filled
}

WITH shop, c, control, CASE WHEN altered OR size(own) < n THEN filled ELSE own END[..n] AS rows
UNWIND range(1, size(rows)) AS rank
WITH shop, c, control, rank, rows[rank - 1].p AS p, rows[rank - 1].r AS r, rows[rank - 1].boost AS boost

// The reason, with the current name of the product that it is about. It speaks of a cart only while that holds.
OPTIONAL MATCH (named:Product {id: r.reason_product_id})
WITH *, CASE WHEN r:BOUGHT_WITH|VIEWED_WITH|SIMILAR_TO THEN startNode(r) ELSE named END AS about
WITH *, (r.reason_code = 'in_cart' OR r.reason_template ENDS WITH ', which you put in your cart')
  AND NOT EXISTS { (c)-[e:CARTED]->(carted) WHERE carted = coalesce(about, p) AND e.count > 0 } AS removed
WITH *, CASE
  WHEN removed AND about IS NULL THEN
    CASE WHEN EXISTS { (c)-[e:VIEWED]->(p) WHERE e.count > 0 } THEN 'viewed_before' ELSE 'catalogue' END
  WHEN r:RECOMMENDED THEN r.reason_code WHEN r:SIMILAR_TO THEN 'similar' WHEN r:PIN_RULE THEN 'pinned'
  ELSE coalesce(toLower(type(r)), 'catalogue')
END AS code
WITH *, CASE
  WHEN r:RECOMMENDED AND about IS NULL AND NOT coalesce(removed, false) THEN null
  WHEN r:RECOMMENDED AND about IS NOT NULL AND shop['reason_' + code] IS NULL THEN
    CASE WHEN removed THEN replace(r.reason_template, ', which you put in your cart', '') ELSE r.reason_template END
  ELSE coalesce(shop['reason_' + code], {
    bought_with: 'bought with {product}', viewed_with: 'viewed with {product}', similar: 'similar to {product}',
    trending: 'trending now', best_seller: 'a best seller', pinned: 'picked by the shop',
    catalogue: 'in the catalogue', viewed_before: 'you viewed this'
  }[code])
END AS template
RETURN rank, p.id AS product_id, p.name AS name, coalesce(r.score, 0.0) AS score,
  coalesce(replace(template, '{product}', coalesce(about.name, about.id, p.name, p.id)), r.reason) AS reason,
  CASE WHEN boost <> 1 THEN 'boost_rule' WHEN control AND r.place IS NULL THEN 'control'
    WHEN r:RECOMMENDED THEN 'personal' WHEN r:SIMILAR_TO THEN 'similar'
    ELSE coalesce(toLower(type(r)), 'catalogue') END AS source,
  p.price AS price, p.url AS url, p.image AS image, code AS reason_code, about.id AS reason_product_id
