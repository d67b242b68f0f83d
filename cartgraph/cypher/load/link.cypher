// Replace the relationships of one type from node $ids[i], so that they lead to the nodes $ends[i]. Those that came
// from a triples file stay.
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
