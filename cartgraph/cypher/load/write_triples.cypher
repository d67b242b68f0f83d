// Store distinct triples of one type, and return how many are new. `stated` keeps a later catalogue, or a publish, from
// replacing them. Each relationship lists the `loads` that gave it, and in `given` the ids that each load used. A load
// is not listed if one up to $permanent, which can no longer be undone, gave the same triple.
UNWIND range(0, size($subjects) - 1) AS i
MATCH (subject:`Subject` {id: $subjects[i]}), (object:`Object` {id: $objects[i]})
USING INDEX subject:`Subject`(id) USING INDEX object:`Object`(id)
MERGE (subject)-[r:`TYPE`]->(object)
WITH r, $loads[i] AS load, $given[i] AS ends, CASE WHEN r.stated THEN coalesce(r.loads, [0]) ELSE [] END AS loads
WITH *, coalesce(r.given, [one IN loads | CASE WHEN r.untyped THEN '?' ELSE '' END]) AS given
WHERE none(at IN range(0, size(loads) - 1) WHERE given[at] = ends AND (loads[at] = load OR loads[at] <= $permanent))
SET r = {
  stated: true, untyped: coalesce(r.untyped, $untyped), loads: loads + load,
  given: CASE WHEN any(one IN given + ends WHERE one <> '') THEN given + ends END
}
RETURN count(CASE WHEN loads = [] THEN 1 END) AS created
