// The loaded triples of one predicate, as columns. Relationships that touch other people's nodes are left out.
MATCH (subject)-[r:`TYPE`]->(object) WHERE r.derived IS NULL
WITH subject, object,
  [label IN labels(subject) WHERE label IN $labels][0] AS subject_label,
  [label IN labels(object) WHERE label IN $labels][0] AS object_label
WHERE subject_label IS NOT NULL AND object_label IS NOT NULL
RETURN subject_label, object_label, collect(subject.id) AS subject, collect(object.id) AS object
