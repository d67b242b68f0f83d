// Triples of one type. `stated` keeps a later catalogue, or a publish, from replacing them.
UNWIND range(0, size($subjects) - 1) AS i
MATCH (subject:`Subject` {id: $subjects[i]}), (object:`Object` {id: $objects[i]})
USING INDEX subject:`Subject`(id) USING INDEX object:`Object`(id)
MERGE (subject)-[r:`TYPE`]->(object)
WITH r WHERE r.stated IS NULL
SET r = {stated: true, untyped: $untyped}
