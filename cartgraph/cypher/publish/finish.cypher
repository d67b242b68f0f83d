// Nothing stale is left.
MATCH (shop:Cartgraph {id: 'shop'})
REMOVE shop.publishing
