// The rules in force, as [action, product, anchor, weight, placements] for each product that one applies to.
// Pins and pairs are in the order in which the list queries place them.
MATCH (start)-[r:`TYPES`]->(p:Product) WHERE coalesce(r.from, r.opens) <= timestamp() < coalesce(r.until, r.closes)
WITH start, r, p ORDER BY r.place, COUNT { (p)<-[:BOUGHT]-() } DESC, p.id
RETURN collect([toLower(split(type(r), '_')[0]), p.id, start.id, r.weight, r.placements]) AS rules
