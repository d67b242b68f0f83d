// The entities that stand in for the subject of a triple that gave no type.
MATCH (entity:Entity)
WHERE EXISTS { (entity)-[{untyped: true}]->() }
RETURN collect(entity.id) AS ids
