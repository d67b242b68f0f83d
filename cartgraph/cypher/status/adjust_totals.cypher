// Add $deltas to the running totals of views, carts and purchases. $added and $removed are the latest times in the
// changed relationships, after the change and before it. Either may be null.
MATCH (shop:Cartgraph {id: 'shop'})
SET shop.id = shop.id  // takes the node's lock before anything is read
WITH shop, shop.latest_event AS latest, coalesce(shop.event_counts, [0, 0, 0]) AS counts
SET shop.event_counts = [kind IN range(0, 2) | counts[kind] + $deltas[kind]],
  shop.latest_event = CASE WHEN latest IS NULL OR $added > latest THEN $added ELSE latest END,
  shop.latest_event_stale = CASE
    WHEN $removed >= latest AND coalesce($added < $removed, true) THEN true ELSE shop.latest_event_stale
  END
