// How many times posted events have been written.
MATCH (shop:Cartgraph {id: 'shop'})
RETURN coalesce(shop.posts, 0) AS posts
