// Delete those of these nodes that exist, with all their relationships.
UNWIND $ids AS id
MATCH (node:`Label` {id: id}) USING INDEX node:`Label`(id)
DETACH DELETE node
RETURN count(*) AS erased
