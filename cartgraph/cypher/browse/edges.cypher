// The best $k edges of each type and direction at each of the nodes $ids, and how many edges it has of these types. It
// reads at most $scan edges each way, so a best seller costs no more than any other product; `capped` says that it
// stopped there. Published lists are followed only outwards from their owner. Edges marked `derived` only copy those
// lists, and are skipped.
UNWIND $ids AS id
MATCH (node:`Label` {id: id})
WITH node, node.version AS version,
  COLLECT { MATCH (node)-[r:`OUTGOING`]->() RETURN r LIMIT $scan } AS outgoing,
  COLLECT { MATCH (node)<-[r:`INCOMING`]-() RETURN r LIMIT $scan } AS incoming
CALL (node, version, outgoing, incoming) {
  UNWIND outgoing + [r IN incoming WHERE startNode(r) <> node] AS r
  WITH r, startNode(r) <> node AS inward
  WITH r, inward, CASE WHEN inward THEN startNode(r) ELSE endNode(r) END AS other
  WHERE other:`Ours` AND r.derived IS NULL AND (r.version IS NULL OR r.version = version)
    AND (r.undone IS NULL OR any(time IN r.undone WHERE time <> $never_counted)) // not only a failed payment
  WITH r, inward, other ORDER BY r.rank, r.confidence DESC, r.times[-1] DESC, other.id
  WITH type(r) AS type, inward, collect([r, other]) AS edges ORDER BY type, inward
  RETURN sum(size(edges)) AS found, collect([edge IN edges[..$k] | [
    type, inward, [label IN labels(edge[1]) WHERE label IN $labels][0], edge[1].id,
    head([r IN [edge[0]] | r {.count, last: toString(r.last), .rank, .score, .reason, .confidence}])
  ]]) AS groups
}
WITH node, found, groups, size(outgoing) = $scan OR size(incoming) = $scan AS capped
RETURN node.id AS id, groups, capped,
  CASE WHEN capped THEN COUNT { (node)-[:`OUTGOING`]->() } + COUNT { (node)<-[:`INCOMING`]-() } ELSE found END AS total
