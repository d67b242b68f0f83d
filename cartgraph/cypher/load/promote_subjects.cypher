// Move each entity's untyped triples to a product, and delete the entity if nothing else holds it.
UNWIND range(0, size($entities) - 1) AS i
MATCH (entity:Entity {id: $entities[i]}), (product:Product {id: $products[i]})
USING INDEX entity:Entity(id) USING INDEX product:Product(id)
CALL (entity, product) {
  MATCH (entity)-[old {untyped: true}]->(object)
  MERGE (product)-[new:$(type(old))]->(object)
  SET new.stated = true
  DELETE old
}
WITH entity WHERE NOT EXISTS { (entity)--() }
DELETE entity
