// The ids of the Entity nodes that were made for triples whose subject was given no type.
MATCH (entity:Entity)
WHERE EXISTS { (entity)-[{untyped: true}]->() }
RETURN collect(entity.id) AS ids
