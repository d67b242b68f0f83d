// Store the latest event's time, as a scan found it, unless a later event was posted during the scan.
MATCH (shop:Cartgraph {id: 'shop'})
REMOVE shop.latest_event_stale  // which takes the node's lock before anything is read
WITH shop
SET shop.latest_event = CASE WHEN shop.latest_event IS NULL OR $latest > shop.latest_event THEN $latest ELSE shop.latest_event END
