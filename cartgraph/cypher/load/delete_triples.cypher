// Remove one load's entry from each of these distinct triples of one type, and delete those that no other load gave.
// The parameters are those of write_triples.
UNWIND range(0, size($subjects) - 1) AS i
MATCH (subject:`Subject` {id: $subjects[i]}), (object:`Object` {id: $objects[i]})
USING INDEX subject:`Subject`(id) USING INDEX object:`Object`(id)
MATCH (subject)-[r:`TYPE`]->(object)
WITH r, i, coalesce(r.loads, [0]) AS loads
WITH *, coalesce(r.given, [one IN loads | CASE WHEN r.untyped THEN '?' ELSE '' END]) AS given
WITH *, [at IN range(0, size(loads) - 1) WHERE loads[at] <> $loads[i] OR given[at] <> $given[i]] AS kept
SET r.loads = [at IN kept | loads[at]],
  r.given = CASE WHEN any(at IN kept WHERE given[at] <> '') THEN [at IN kept | given[at]] END,
  r.untyped = CASE WHEN r.untyped AND any(at IN kept WHERE given[at] STARTS WITH '?') THEN true END
WITH r WHERE kept = []
DELETE r
