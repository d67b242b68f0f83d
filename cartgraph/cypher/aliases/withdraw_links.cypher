// Remove $loads from the alias links that they gave. Delete the links that no load is left on, and then the Alias nodes
// that have no links.
MATCH (alias:Alias)-[r:ALIAS_OF]->(other:Alias) WHERE any(load IN r.loads WHERE load IN $loads)
SET r.loads = [load IN r.loads WHERE NOT load IN $loads]
WITH * WHERE r.loads = []
DELETE r
WITH collect(alias) + collect(other) AS ends
UNWIND ends AS node
WITH DISTINCT node WHERE NOT EXISTS { (node)--() }
DELETE node
