// Bring the categories' association rules up to date in place, so that none that still holds is ever missing.
UNWIND $rules AS rule
MATCH (category:Category {id: rule.source}), (other:Category {id: rule.target})
MERGE (category)-[r:ASSOCIATED_WITH]->(other)
SET r = rule {.support, .confidence, .degree, model: 'rules'}
WITH collect(r) AS kept
MATCH (:Category)-[r:ASSOCIATED_WITH]->(:Category) WHERE NOT r IN kept
DELETE r
