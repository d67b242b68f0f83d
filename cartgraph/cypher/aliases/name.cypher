// Store ids, each with the id that it stands for. That is null for one that stands for itself.
UNWIND range(0, size($ids) - 1) AS i
MERGE (node:Alias {id: $prefix + $ids[i]})
WITH node, $meant[i] AS means WHERE coalesce(node.means, '') <> coalesce(means, '')
SET node.means = means
