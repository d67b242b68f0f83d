// Every loaded relationship and every edge of the current published lists, with the properties that the browser shows.
MATCH (start:`Ours`)-[r]->(end:`Ours`) WHERE r.derived IS NULL AND (r.version IS NULL OR r.version = start.version)
RETURN [label IN labels(start) WHERE label IN $labels][0] + ':' + start.id AS source, type(r) AS relation,
  [label IN labels(end) WHERE label IN $labels][0] + ':' + end.id AS target,
  r {.count, last: toString(r.last), .rank, .score, .reason, .confidence} AS properties
