// Take $loads off the links that they stated. Delete the links, and then the ids, that this leaves with none.
MATCH (alias:Alias)-[r:ALIAS_OF]->(other:Alias) WHERE any(load IN r.loads WHERE load IN $loads)
SET r.loads = [load IN r.loads WHERE NOT load IN $loads]
WITH * WHERE r.loads = []
DELETE r
WITH collect(alias) + collect(other) AS ends
UNWIND ends AS node
WITH DISTINCT node WHERE NOT EXISTS { (node)--() }
DELETE node
