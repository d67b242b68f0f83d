// Make $ends[i] the far ends of node i's relationships of one type. What a triples file stated stays.
UNWIND range(0, size($ids) - 1) AS i
MATCH (node:`Label` {id: $ids[i]})
USING INDEX node:`Label`(id)
CALL (node, i) {
  MATCH (node)-[stale:`TYPE`]->(other:`Other`)
  WHERE stale.stated IS NULL AND NOT other.id IN $ends[i]
  DELETE stale
}
UNWIND $ends[i] AS id
MATCH (other:`Other` {id: id})
USING INDEX other:`Other`(id)
MERGE (node)-[:`TYPE`]->(other)
