// Every node, to be copied into an offline import. The driver is slow by the record, so each holds a hundred.
MATCH (node)
WITH collect(node) AS nodes
UNWIND range(0, size(nodes) - 1, 100) AS first
RETURN [node IN nodes[first..first + 100] | [labels(node), properties(node)]] AS rows
