// Hand each alias's segments and triples to the customer whom it stands for, and delete it. Its events have moved.
UNWIND range(0, size($ids) - 1) AS i
MATCH (old:Customer {id: $ids[i]}) USING INDEX old:Customer(id)
MERGE (new:Customer {id: $meant[i]})
WITH old, new
CALL (old, new) {
  MATCH (old)-[fact]->(object)
  WHERE fact.stated OR (fact:IN_SEGMENT AND NOT EXISTS {
    (new)-[:IN_SEGMENT]->(own) WHERE split(own.id, ':')[0] = split(object.id, ':')[0]
  })
  MERGE (new)-[moved:$(type(fact))]->(object)
  SET moved += properties(fact)
}
CALL (old, new) {
  MATCH (subject)-[fact {stated: true}]->(old)
  MERGE (subject)-[moved:$(type(fact))]->(new)
  SET moved = properties(fact)
}
DETACH DELETE old
