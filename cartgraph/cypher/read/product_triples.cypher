// The loaded triples that lead from the products $ids to their attributes, and from their categories up the tree.
UNWIND $ids AS id
MATCH (product:Product {id: id})
CALL (product) {
  MATCH (product)-[r]->(:Brand|Category|Tag|Entity) RETURN r
  UNION
  MATCH (product)-[:IN_CATEGORY]->()-[:SUBCATEGORY_OF*0..]->()-[r:SUBCATEGORY_OF]->() RETURN r
}
WITH DISTINCT r, startNode(r) AS subject, endNode(r) AS object
RETURN [label IN labels(subject) WHERE label IN $labels][0] AS subject_label, subject.id AS subject,
  type(r) AS predicate, [label IN labels(object) WHERE label IN $labels][0] AS object_label, object.id AS object
