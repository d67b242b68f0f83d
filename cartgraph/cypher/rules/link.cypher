// Apply rules to products. An edge is [rule, place, start, product], and repeats what a list needs of its rule.
// The dates of a rule that names placements go by other names, so that a query that ignores placements ignores it.
UNWIND $edges AS edge
MATCH (rule:Rule {id: edge[0]})
MATCH (start:`Label` {id: edge[2]}) USING INDEX start:`Label`(id)
MATCH (p:Product {id: edge[3]}) USING INDEX p:Product(id)
CREATE (start)-[r:`TYPE` {rule: rule.id, place: edge[1], weight: rule.weight, derived: true}]->(p)
SET r += CASE WHEN rule.placements IS NULL THEN rule {.from, .until}
  ELSE {placements: rule.placements, opens: rule.from, closes: rule.until} END
