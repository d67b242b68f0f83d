// Move the old product's triples to the new one, and delete it. `merged` tells a server to read the products again.
MATCH (old:Product {id: $old}), (new:Product {id: $new})
USING INDEX old:Product(id) USING INDEX new:Product(id)
CALL (old, new) {
  MATCH (old)-[fact {stated: true}]->(object)
  MERGE (new)-[moved:$(type(fact))]->(object)
  SET moved = {stated: true}
}
CALL (old, new) {
  MATCH (subject)-[fact {stated: true}]->(old)
  MERGE (subject)-[moved:$(type(fact))]->(new)
  SET moved = properties(fact)
}
DETACH DELETE old
WITH * MATCH (shop:Cartgraph {id: 'shop'})
SET shop.merged = timestamp()
