// The Cartgraph node's properties, such as the published model, with the time of that publish and of now in seconds.
MATCH (shop:Cartgraph {id: 'shop'})
RETURN shop {.*, published: shop.published.epochSeconds, now: datetime().epochSeconds} AS shop
