// Set properties of the claim node. A null removes one.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop += $marks
