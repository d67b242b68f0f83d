// The graph's format number, which is null until cartgraph has claimed the database, and the labels in use.
// The labels are read first: a first writer makes the claim before anything else.
CALL db.labels() YIELD label
WITH collect(label) AS labels
OPTIONAL MATCH (claim:Cartgraph)
RETURN labels, max(claim.format) AS format
