// Make $ends[i] the far ends of node i's relationships of one type, among the ids that start with any of $replaced.
// What a triples file stated stays.
UNWIND range(0, size($ids) - 1) AS i
MATCH (node:`Label` {id: $ids[i]})
USING INDEX node:`Label`(id)
CALL (node, i) {
  MATCH (node)-[stale:`TYPE`]->(other:`Other`)
  WHERE stale.stated IS NULL AND NOT other.id IN $ends[i] AND any(start IN $replaced WHERE other.id STARTS WITH start)
  DELETE stale
}
UNWIND $ends[i] AS id
MATCH (other:`Other` {id: id})
USING INDEX other:`Other`(id)
MERGE (node)-[:`TYPE`]->(other)
