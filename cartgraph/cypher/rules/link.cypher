// Apply rules to products. An edge is [rule, place, start, product], and repeats what a list needs of its rule.
UNWIND $edges AS edge
MATCH (rule:Rule {id: edge[0]})
MATCH (start:`Label` {id: edge[2]}) USING INDEX start:`Label`(id)
MATCH (p:Product {id: edge[3]}) USING INDEX p:Product(id)
CREATE (start)-[:`TYPE` {
  rule: rule.id, place: edge[1], weight: rule.weight, from: rule.from, until: rule.until, derived: true
}]->(p)
