// What the rules in force ask of a live list. Pins and pairs are in the order in which the list queries place them.
MATCH (start)-[r:`TYPES`]->(p:Product) WHERE r.from <= timestamp() < r.until
WITH start, r, p ORDER BY r.place, COUNT { (p)<-[:BOUGHT]-() } DESC, p.id
RETURN collect(CASE WHEN r:BLOCK_RULE THEN p.id END) AS blocks,
  collect(CASE WHEN r:BOOST_RULE THEN [p.id, r.weight] END) AS boosts,
  collect(CASE WHEN r:PIN_RULE THEN p.id END) AS pins,
  collect(CASE WHEN r:PAIR_RULE THEN [start.id, coalesce(start.name, start.id), p.id] END) AS pairs
