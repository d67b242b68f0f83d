// Create the Cartgraph node, which marks the database as cartgraph's, and return whether a restore is unfinished.
MERGE (shop:Cartgraph {id: 'shop'})
ON CREATE SET shop.format = $format
RETURN shop.restoring IS NOT NULL AS restoring
