// Every loaded fact, with a row for each of an edge's events. A subject that was loaded with no type is given none.
MATCH (start:`Ours`)-[r]->(end:`Ours`) WHERE r.derived IS NULL AND NOT type(r) IN $results
UNWIND range(0, coalesce(size(r.times), 1) - 1) AS i
WITH * WHERE r.undone IS NULL OR r.undone[i] <> $duplicate
RETURN start.id AS subject, type(r) AS predicate, end.id AS object,
  CASE WHEN r.untyped IS NULL THEN toLower([label IN labels(start) WHERE label IN $labels][0]) END AS subject_type,
  toLower([label IN labels(end) WHERE label IN $labels][0]) AS object_type,
  CASE WHEN r.times IS NOT NULL AND start.guest IS NULL THEN start.id END AS customer_id,
  CASE WHEN r.times[i] <> $undated THEN toString(datetime({epochMillis: r.times[i]})) END AS time,
  r.sessions[i] AS session_id,
  CASE WHEN r.times IS NOT NULL THEN nullIf(coalesce(r.quantities[i], 1.0), 0.0) END AS quantity,
  nullIf(r.prices[i], $unknown_price) AS price
