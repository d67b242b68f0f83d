// The graph's format number, and whether a restore has begun and not finished. There is no row until the database is
// set up.
MATCH (shop:Cartgraph {id: 'shop'})
RETURN shop.format AS format, shop.restoring IS NOT NULL AS restoring
