// Note when a load last changed the graph.
MATCH (shop:Cartgraph)
SET shop.loaded = datetime()
