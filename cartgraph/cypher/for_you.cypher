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
OPTIONAL MATCH (c:Customer {id: ask.id})
// The version is read once, so a publish that flips it meanwhile cannot mix two lists.
WITH ask, c, c.version AS version, toInteger(coalesce(ask.n, 10)) AS n,
  any(key IN keys(ask) WHERE NOT key IN ['id', 'n'] AND ask[key] IS NOT NULL AND ask[key] <> false) AS filtered
WITH ask, c, n, filtered, COLLECT {
  MATCH (c)-[r:RECOMMENDED]->(p)
  WHERE r.version = version AND p.available
    AND NOT EXISTS { (c)-[b:BOUGHT]->(p) WHERE b.count > coalesce(r.bought, 0) }
  RETURN {p: p, score: r.score, reason: r.reason, source: 'personal'} ORDER BY r.rank
} AS own

// The other sources are read only when the customer's own list may fall short.
CALL (ask, c, n, filtered, own) {
  WITH * WHERE filtered OR size(own) < n
  CALL (ask, c) {
    MATCH (c)-[e:VIEWED|CARTED|BOUGHT]->(seen) WHERE e.count > 0
    WITH seen, max(e.times[-1]) AS time ORDER BY time DESC, seen.id LIMIT 5
    WITH seen, time, seen.version AS version
    MATCH (seen)-[r:BOUGHT_WITH|VIEWED_WITH|SIMILAR_TO]->(p) WHERE r.version = version
    WITH *, CASE type(r) WHEN 'SIMILAR_TO' THEN 'similar' ELSE toLower(type(r)) END AS source
    RETURN p, [1, r.rank, -time, type(r)] AS place, r.score AS score, source,
      replace(toLower(type(r)), '_', ' ') + ' ' + coalesce(seen.name, seen.id) AS reason
    UNION ALL
    CALL (ask) {
      MATCH (shelf:Category) WHERE shelf.id IN [] + ask.category RETURN shelf, 0 AS wide
      UNION ALL
      MATCH (shelf:Cartgraph {id: 'shop'}) RETURN shelf, 1 AS wide
    }
    WITH shelf, wide, shelf.version AS version
    MATCH (shelf)-[r:TRENDING|BEST_SELLER]->(p) WHERE r.version = version
    WITH *, type(r) = 'TRENDING' AS trending
    RETURN p, [CASE WHEN trending THEN 2 ELSE 3 END, wide, r.rank] AS place, r.score AS score,
      toLower(type(r)) AS source, CASE WHEN trending THEN 'trending now' ELSE 'a best seller' END AS reason
    UNION ALL
    // Last, a capped sample of the products under the category, brand or tag that was asked for.
    CALL (ask) {
      MATCH (shelf:Category) WHERE shelf.id IN [] + ask.category RETURN shelf
      UNION ALL
      MATCH (shelf:Brand) WHERE shelf.id IN [] + ask.brand RETURN shelf
      UNION ALL
      MATCH (shelf:Tag) WHERE shelf.id IN [] + ask.tag RETURN shelf
    }
    CALL (shelf) {
      MATCH (shelf)<-[:SUBCATEGORY_OF*0..]-()<-[:IN_CATEGORY|OF_BRAND|TAGGED]-(p) RETURN p LIMIT 500
    }
    RETURN p, [4] AS place, 0.0 AS score, 'catalogue' AS source, 'in the catalogue' AS reason
  }
  WITH * WHERE p.available AND NOT p IN [row IN own | row.p]
    AND (c IS NULL OR NOT EXISTS { (c)-[e:VIEWED|CARTED|BOUGHT]->(p) WHERE e.count > 0 })
  WITH * ORDER BY place, p.id
  WITH p, head(collect({p: p, score: score, reason: reason, source: source, place: place})) AS row
  WITH row ORDER BY row.place, row.p.id
  RETURN collect(row) AS more
}

WITH CASE WHEN NOT filtered THEN own + more ELSE COLLECT {
  UNWIND own + more AS row
  WITH row, row.p AS p
  WHERE (ask.category IS NULL
      OR EXISTS { (p)-[:IN_CATEGORY]->()-[:SUBCATEGORY_OF*0..]->(a) WHERE a.id IN [] + ask.category })
    AND (ask.brand IS NULL OR EXISTS { (p)-[:OF_BRAND]->(a) WHERE a.id IN [] + ask.brand })
    AND (ask.tag IS NULL OR EXISTS { (p)-[:TAGGED]->(a) WHERE a.id IN [] + ask.tag })
    AND (ask.min_price IS NULL OR p.price >= ask.min_price)
    AND (ask.max_price IS NULL OR p.price <= ask.max_price)
    AND (ask.exclude IS NULL OR NOT p.id IN [] + ask.exclude)
    AND NOT EXISTS {
      (c)-[e:VIEWED|CARTED|BOUGHT]->(p) WHERE e.count > 0 AND (ask.new_only OR (ask.not_bought AND e:BOUGHT))
    }
  RETURN row
} END[..n] AS rows
UNWIND range(1, size(rows)) AS rank
WITH rank, rows[rank - 1] AS row, rows[rank - 1].p AS p
RETURN rank, p.id AS product_id, p.name AS name, row.score AS score, row.reason AS reason, row.source AS source,
  p.price AS price, p.url AS url, p.image AS image
