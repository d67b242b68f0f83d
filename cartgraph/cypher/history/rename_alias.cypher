// Move the links of the alias node $old to the node $new, which may exist already, and delete the old one.
MATCH (old:Alias {id: $old})
MERGE (new:Alias {id: $new})
SET new.means = nullIf(coalesce(new.means, old.means), split($new, ':')[1])
WITH old, new
CALL (old, new) { MATCH (old)-[:ALIAS_OF]->(other) WHERE other <> new MERGE (new)-[:ALIAS_OF]->(other) }
CALL (old, new) { MATCH (other)-[:ALIAS_OF]->(old) WHERE other <> new MERGE (other)-[:ALIAS_OF]->(new) }
DETACH DELETE old
