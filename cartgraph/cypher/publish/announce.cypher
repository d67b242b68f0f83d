// Name the published model, from which live lists now come.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop += $publication, shop.published = datetime()
