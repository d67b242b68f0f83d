// Store alias links, each [alias, id], and add $load to each one's list of the loads that gave it. It is not added if a
// load up to $permanent, which can no longer be undone, is listed already.
UNWIND $links AS link
MATCH (alias:Alias {id: $prefix + link[0]}) USING INDEX alias:Alias(id)
MATCH (other:Alias {id: $prefix + link[1]}) USING INDEX other:Alias(id)
MERGE (alias)-[r:ALIAS_OF]->(other)
ON CREATE SET r.loads = [$load]
WITH r WHERE none(load IN coalesce(r.loads, [0]) WHERE load = $load OR load <= $permanent)
SET r.loads = r.loads + $load
