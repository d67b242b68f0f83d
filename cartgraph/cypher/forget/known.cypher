// Those of these keyed hashes that belong to forgotten customers.
MATCH (node:Forgotten) WHERE node.id IN $ids
RETURN collect(node.id) AS ids
