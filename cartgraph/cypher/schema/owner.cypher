// The graph's format number, which is null until cartgraph has claimed the database, and a node's labels if any
// node has one of ours. That node is looked for first, because a first writer makes the claim before any other.
OPTIONAL MATCH (node:`Ours`)
WITH labels(node) AS labels LIMIT 1
OPTIONAL MATCH (claim:Cartgraph)
RETURN coalesce(labels, []) AS labels, max(claim.format) AS format
