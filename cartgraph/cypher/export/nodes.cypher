// Every node of a label, as browse/nodes.cypher shows one.
MATCH (node:`Label`)
RETURN node {kind: $label, .id, .name, .price, .available, .url, .image, .guest} AS node
