// Mark the database as cartgraph's, and say whether a restore was cut short.
MERGE (shop:Cartgraph {id: 'shop'})
ON CREATE SET shop.format = $format
RETURN shop.restoring IS NOT NULL AS restoring
