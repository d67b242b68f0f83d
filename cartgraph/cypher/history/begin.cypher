// Add a load to the history, unless another has taken its number meanwhile.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop.id = shop.id  // takes the node's lock before anything is read
WITH shop WHERE coalesce(shop.last_load, 0) = $load.number - 1
SET shop.last_load = $load.number
CREATE (load:CartgraphLoad)
SET load = $load, load.id = toString($load.number), load.state = 'loading'
RETURN load.id
