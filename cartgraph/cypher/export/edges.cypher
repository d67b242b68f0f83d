// Every fact and every current result, as browse/edges.cypher shows one.
MATCH (start:`Ours`)-[r]->(end:`Ours`) WHERE r.derived IS NULL AND (r.version IS NULL OR r.version = start.version)
RETURN [label IN labels(start) WHERE label IN $labels][0] + ':' + start.id AS source, type(r) AS relation,
  [label IN labels(end) WHERE label IN $labels][0] + ':' + end.id AS target,
  r {.count, last: toString(r.last), .rank, .score, .reason, .confidence} AS properties
