// Store ids, each with its canonical id. That is null for an id that is canonical itself.
UNWIND range(0, size($ids) - 1) AS i
MERGE (node:Alias {id: $prefix + $ids[i]})
WITH node, $canonical[i] AS means WHERE coalesce(node.means, '') <> coalesce(means, '')
SET node.means = means
