// Make the claim node forget the published model and all else.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop = $marks, shop.id = 'shop', shop.format = $format
