// What is published. With $stock, also enough to tell whether the available products have changed since last time.
MATCH (shop:Cartgraph {id: 'shop'}) WHERE shop.model_version IS NOT NULL
RETURN properties(shop) AS shop, CASE WHEN $stock THEN
  [COUNT { (:Product) }] + COLLECT { MATCH (p:Product {available: false}) RETURN p.id }
END AS stock
