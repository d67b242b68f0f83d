// Delete those of these customers or entities that have no loaded data left, along with their published lists.
UNWIND $ids AS id
MATCH (node:`Label` {id: id})
USING INDEX node:`Label`(id)
WHERE node.sources IS NULL AND NOT EXISTS { (node)-[r]-() WHERE NOT type(r) IN $results }
DETACH DELETE node
