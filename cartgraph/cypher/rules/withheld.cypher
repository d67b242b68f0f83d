// The products that are blocked now, those whose list edges are hidden, and whether the last change was cut short.
MATCH (shop:Cartgraph {id: 'shop'})
RETURN COLLECT { MATCH (shop)-[b:BLOCK_RULE]->(p) WHERE b.from <= timestamp() < b.until RETURN DISTINCT p.id } AS blocked,
  coalesce(shop.withheld, []) AS withheld, shop.withholding IS NOT NULL AS interrupted
