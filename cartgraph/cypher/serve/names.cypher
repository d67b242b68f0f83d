// Every id and name of a label, for finding what a user meant.
MATCH (node:`Label`)
RETURN collect(node.id) AS ids, collect(coalesce(node.name, node.id)) AS names
