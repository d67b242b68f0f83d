// Add $amount to one of the counters on the Cartgraph node.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop.`Counter` = coalesce(shop.`Counter`, 0) + $amount
