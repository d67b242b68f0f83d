// Set properties of the Cartgraph node, which holds the shop's state. A null removes one.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop += $marks
