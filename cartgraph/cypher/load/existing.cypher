// Those of the nodes $ids that exist.
UNWIND $ids AS id
MATCH (node:`Label` {id: id})
USING INDEX node:`Label`(id)
RETURN collect(id) AS ids
