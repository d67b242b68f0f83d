// The triples that any of $loads stated and, if $renamed, those whose ends were given under other ids.
// They are grouped as in triples_at.
MATCH ()-[r {stated: true}]->()
WHERE any(load IN r.loads WHERE load IN $loads) OR ($renamed AND any(ends IN r.given WHERE ends CONTAINS '['))
RETURN [label IN labels(startNode(r)) WHERE label IN $labels][0], type(r),
  [label IN labels(endNode(r)) WHERE label IN $labels][0], collect([startNode(r).id, endNode(r).id, r.loads, r.given, r.untyped])
