// The load numbers that a new load of $kind needs: the last one given out, the last that can no longer be undone (made
// before $cutoff), the latest complete catalogue, the last of this kind, and [number, group] of the latest post on
// $day.
MATCH (shop:Cartgraph {id: 'shop'})
OPTIONAL MATCH (load:CartgraphLoad)
WITH shop, load, load.state <> 'unloading' AS standing
RETURN coalesce(shop.last_load, 0) AS last,
  coalesce(max(CASE WHEN load.time < $cutoff THEN load.number END), 0) AS permanent,
  max(CASE WHEN load.kind = 'products' AND load.complete AND standing AND (load.state = 'loaded' OR NOT $finished)
    THEN load.number END) AS complete,
  max(CASE WHEN load.kind = $kind THEN load.number END) AS last_of_kind,
  max(CASE WHEN load.kind = $kind AND load.posted_on = $day AND standing THEN [load.number, load.group] END) AS today
