// Mark the publish as finished, and add the model's version to the last $remembered that a rollback can return to. If
// it is among them already, those that came after it are dropped.
MATCH (shop:Cartgraph {id: 'shop'})
WITH shop, coalesce(shop.history, []) AS history
WITH shop, history, head([i IN range(0, size(history) - 1) WHERE history[i] = shop.model_version]) AS known
SET shop.history = (history[..coalesce(known, size(history))] + shop.model_version)[-$remembered..]
REMOVE shop.publishing
