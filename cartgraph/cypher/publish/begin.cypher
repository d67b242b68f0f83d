// Mark a publish as under way, and say whether the last one never finished.
MATCH (shop:Cartgraph {id: 'shop'})
WITH shop, shop.publishing IS NOT NULL AS interrupted
SET shop.publishing = true
RETURN interrupted
