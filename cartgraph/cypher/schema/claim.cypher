// Mark the database as cartgraph's.
MERGE (claim:Cartgraph {id: 'shop'})
ON CREATE SET claim.format = $format
