// Store links, each [alias, id], as stated by $load. A link lists its `loads` until one of them is permanent.
UNWIND $links AS link
MATCH (alias:Alias {id: $prefix + link[0]}) USING INDEX alias:Alias(id)
MATCH (other:Alias {id: $prefix + link[1]}) USING INDEX other:Alias(id)
MERGE (alias)-[r:ALIAS_OF]->(other)
ON CREATE SET r.loads = [$load]
WITH r WHERE none(load IN coalesce(r.loads, [0]) WHERE load = $load OR load <= $permanent)
SET r.loads = r.loads + $load
