// What customer files have said of those of the customers $ids that exist. One from before the load history has no
// `sources`, and only segments.
UNWIND $ids AS id
MATCH (c:Customer {id: id})
USING INDEX c:Customer(id)
RETURN collect([id, c.sources, CASE WHEN c.sources IS NULL
  THEN [(c)-[r:IN_SEGMENT]->(segment) WHERE r.stated IS NULL | segment.id] ELSE [] END]) AS customers
