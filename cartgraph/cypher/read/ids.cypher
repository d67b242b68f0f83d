// The next $size ids of a label, in order, for reading a large graph a page at a time.
MATCH (node:`Label`) WHERE node.id > $after
WITH node.id AS id ORDER BY id LIMIT $size
RETURN collect(id) AS ids
