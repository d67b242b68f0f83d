// The running totals of views, carts and purchases, the latest event's time, and whether that event has been deleted.
MATCH (shop:Cartgraph {id: 'shop'})
RETURN shop.event_counts AS counts, shop.latest_event AS latest, shop.latest_event_stale AS stale
