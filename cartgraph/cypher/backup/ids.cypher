// The id of every node with a label.
MATCH (node:`Label`)
RETURN collect(node.id) AS ids
