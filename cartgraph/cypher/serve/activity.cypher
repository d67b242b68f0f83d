// What each of the customers $ids has viewed, carted and bought, the latest first: [product, kind, how many times].
UNWIND $ids AS id
RETURN id, COLLECT {
  MATCH (:Customer {id: id})-[r:VIEWED|CARTED|BOUGHT]->(p) WHERE r.count > 0
  RETURN [p.id, CASE type(r) WHEN 'VIEWED' THEN 0 WHEN 'CARTED' THEN 1 ELSE 2 END, r.count]
  ORDER BY r.times[-1] DESC, p.id
} AS activity
