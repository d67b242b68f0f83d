// Note when a load last changed the facts, and when one last touched products, aliases or rules, which servers cache.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop.loaded = CASE WHEN $facts THEN datetime() ELSE shop.loaded END,
  shop.catalogue_changed = CASE WHEN $catalogue THEN datetime() ELSE shop.catalogue_changed END
