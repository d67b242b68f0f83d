// The products that a live list may hold. A filter that is null is off. for_you.cypher applies the same ones.
MATCH (p:Product)
WHERE p.available
  AND ($category IS NULL OR EXISTS { (p)-[:IN_CATEGORY]->()-[:SUBCATEGORY_OF*0..]->(a) WHERE a.id IN $category })
  AND ($brand IS NULL OR EXISTS { (p)-[:OF_BRAND]->(a) WHERE a.id IN $brand })
  AND ($tag IS NULL OR EXISTS { (p)-[:TAGGED]->(a) WHERE a.id IN $tag })
  AND ($where IS NULL OR all(tags IN $where WHERE EXISTS { (p)-[:TAGGED]->(a) WHERE a.id IN tags }))
  AND ($min_price IS NULL OR p.price >= $min_price)
  AND ($max_price IS NULL OR p.price <= $max_price)
  AND ($only IS NULL OR p.id IN $only)
  AND ($exclude IS NULL OR NOT p.id IN $exclude)
RETURN collect(p.id) AS ids
