// The stated triples that start or end at the nodes $ids, by subject label, type and object label.
UNWIND $ids AS id
MATCH (node:`Label` {id: id})-[r {stated: true}]-()
USING INDEX node:`Label`(id)
WITH DISTINCT r
RETURN [label IN labels(startNode(r)) WHERE label IN $labels][0], type(r),
  [label IN labels(endNode(r)) WHERE label IN $labels][0], collect([startNode(r).id, endNode(r).id, r.loads, r.given, r.untyped])
