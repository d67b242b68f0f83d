// How many nodes have a label. Neo4j answers from its statistics.
MATCH (node:`Label`)
RETURN count(node) AS count
