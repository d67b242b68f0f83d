// Make those of these nodes that are missing.
UNWIND range(0, size($ids) - 1) AS i
MERGE (node:`Label` {id: $ids[i]})
ON CREATE SET node.name = $names[i]
