// Those of the nodes $ids that exist, with the properties that the graph browser shows.
UNWIND $ids AS id
MATCH (node:`Label` {id: id})
RETURN node {kind: $label, .id, .name, .price, .available, .url, .image, .guest} AS node
