// Store which model is published, with its settings. Live lists come from it from now on.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop += $publication, shop.published = datetime()
