// What the rules apply to now: each edge's rule, place and ends.
MATCH (start)-[r:`TYPES`]->(p:Product)
RETURN collect([r.rule, r.place, start.id, p.id]) AS edges
