// Store $rules, and delete those with the ids $old.
FOREACH (one IN $rules | MERGE (rule:Rule {id: one.id}) SET rule += one)
WITH $old AS old
MATCH (rule:Rule) WHERE rule.id IN old
DELETE rule
