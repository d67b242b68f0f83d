// Nothing stale is left. The model joins those to which a rollback can return, or drops the ones that came after it.
MATCH (shop:Cartgraph {id: 'shop'})
WITH shop, coalesce(shop.history, []) AS history
WITH shop, history, head([i IN range(0, size(history) - 1) WHERE history[i] = shop.model_version]) AS known
SET shop.history = (history[..coalesce(known, size(history))] + shop.model_version)[-$remembered..]
REMOVE shop.publishing
