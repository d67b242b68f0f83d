// Replace all of the Cartgraph node's properties, such as the published model, with $marks, its id and the format
// number.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop = $marks, shop.id = 'shop', shop.format = $format
