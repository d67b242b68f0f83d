// The graph's format number, and whether a restore has begun and not finished. No row means an unclaimed database.
MATCH (shop:Cartgraph {id: 'shop'})
RETURN shop.format AS format, shop.restoring IS NOT NULL AS restoring
