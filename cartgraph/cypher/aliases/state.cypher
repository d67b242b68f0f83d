// Store statements, each [alias, id].
UNWIND $statements AS statement
MATCH (alias:Alias {id: $prefix + statement[0]}) USING INDEX alias:Alias(id)
MATCH (other:Alias {id: $prefix + statement[1]}) USING INDEX other:Alias(id)
MERGE (alias)-[:ALIAS_OF]->(other)
