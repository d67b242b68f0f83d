// What is published. With $stock, also enough to tell whether the available products have changed since last time,
// and the same for the rules in force, which is null when there are none.
MATCH (shop:Cartgraph {id: 'shop'}) WHERE shop.model_version IS NOT NULL
RETURN properties(shop) AS shop, CASE WHEN $stock THEN
  [COUNT { (:Product) }, shop.merged] + COLLECT { MATCH (p:Product {available: false}) RETURN p.id }
END AS stock, CASE WHEN $stock THEN
  nullIf(COLLECT { MATCH (rule:Rule) WHERE rule.from <= timestamp() < rule.until RETURN rule.id }, [])
END AS rules
