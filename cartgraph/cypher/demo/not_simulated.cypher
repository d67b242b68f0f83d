// A customer or product that the simulation did not make, if there is any.
MATCH (node:Customer|Product) WHERE NOT node.id =~ '[CP][0-9]+'
RETURN node.id AS id LIMIT 1
