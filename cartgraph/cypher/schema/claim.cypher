// Mark the database as cartgraph's.
MERGE (claim:Cartgraph {id: $id})
ON CREATE SET claim.format = $format
