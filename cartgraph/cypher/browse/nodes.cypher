// Those of the nodes $ids that exist, as a picture shows them.
UNWIND $ids AS id
MATCH (node:`Label` {id: id})
RETURN node {kind: $label, .id, .name, .price, .available, .url, .image, .guest} AS node
