// One hop of a K-sampled neighbourhood: at most K edges for each of thousands of seeds, each edge equally likely.
// An n-hop sample runs it n times, on the nodes that the hop before reached for the first time.
//
//   `Label`, `TYPES`   the seeds' label and the relationship types to walk, which never include results
//   $ids               the seeds, each once
//   $relations         a number for each type
//   $cut               only events before this time count, in milliseconds
//   $hidden            for each seed, the ids with which it must show no event
//   $turns, $jitter    random numbers, one a seed and K: rand() takes no seed
UNWIND range(0, size($ids) - 1) AS seed
MATCH (node:`Label` {id: $ids[seed]})
CALL (node, seed) {
  MATCH (node)-[r:`TYPES`]-(other)
  WITH node, seed, r, other, other.id AS id, r.times AS times
  WHERE CASE WHEN times IS NULL THEN r.derived IS NULL AND other <> node ELSE NOT id IN $hidden[seed] END
  WITH id,
    2 * $relations[type(r)] + CASE WHEN startNode(r) = node THEN 0 ELSE 1 END AS relation,
    CASE
      WHEN other:Product THEN 0 WHEN other:Brand THEN 1 WHEN other:Category THEN 2 WHEN other:Entity THEN 3
      WHEN other:PriceRange THEN 4 WHEN other:Segment THEN 5 WHEN other:Tag THEN 6 WHEN other:Customer THEN 7
    END AS label,
    // The events that stand at the cut. A triple is as one undated event.
    CASE
      WHEN times IS NULL THEN [-4611686018427387904]
      WHEN r.undone IS NULL THEN CASE WHEN times[-1] < $cut THEN times ELSE [time IN times WHERE time < $cut] END
      ELSE [i IN range(0, size(times) - 1) WHERE times[i] < $cut AND r.undone[i] >= $cut | times[i]]
    END AS standing
  WHERE label IS NOT NULL AND size(standing) > 0
  // The store's own order changes as a node grows, so the same numbers would not pick the same edges.
  WITH [relation, label, id, size(standing), standing[-1]] AS edge ORDER BY relation, label, id
  RETURN collect(edge) AS edges
}
WITH seed, edges, size(edges) AS degree, size($jitter) AS k
// Rotate the edges by the seed's turn, cut them into K runs, and take one from each.
UNWIND CASE
  WHEN degree <= k THEN edges
  ELSE [run IN range(0, k - 1) |
    edges[($turns[seed] + run * degree / k + $jitter[run] % ((run + 1) * degree / k - run * degree / k)) % degree]]
END AS edge
RETURN collect(seed) AS seeds, collect(edge[0]) AS relations, collect(edge[1]) AS labels, collect(edge[2]) AS ids,
  collect(edge[3]) AS times, collect(edge[4]) AS lasts
