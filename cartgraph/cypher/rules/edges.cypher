// Every edge from a rule's start node to a product that it applies to, as [rule id, place in order, start id, product
// id].
MATCH (start)-[r:`TYPES`]->(p:Product)
RETURN collect([r.rule, r.place, start.id, p.id]) AS edges
