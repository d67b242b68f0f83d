// The graph's format number, which is null until the Cartgraph node exists, and the labels of any one node that has one
// of ours. That node is looked for first, because a first writer creates the Cartgraph node before any other.
OPTIONAL MATCH (node:`Ours`)
WITH labels(node) AS labels LIMIT 1
OPTIONAL MATCH (claim:Cartgraph)
RETURN coalesce(labels, []) AS labels, max(claim.format) AS format
