// The current lists of one type that the nodes $ids own, each from the best down, with no rule or filter applied.
UNWIND $ids AS id
MATCH (owner:`Label` {id: id})
WITH id, owner, owner.version AS version
RETURN id, COLLECT {
  MATCH (owner)-[r:`TYPE`]->(p) WHERE r.version IN [version, -1 - version]
  RETURN [p.id, r.score, r.reason_code, r.reason_template, r.reason_product_id] ORDER BY r.rank
} AS edges
