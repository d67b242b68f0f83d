// Delete those of these customers of whom nothing is known any more.
UNWIND $ids AS id
MATCH (c:Customer {id: id}) USING INDEX c:Customer(id)
WHERE NOT EXISTS { (c)-[r]-() WHERE NOT r:RECOMMENDED }
DETACH DELETE c
