// Add to the number of times that each placement was shown in an hour. A row is [placement, the hour's start, count].
// Nothing is added to a database that has been emptied, or is being restored.
MATCH (shop:Cartgraph) WHERE shop.restoring IS NULL
UNWIND $rows AS row
MERGE (counter:PlacementShowings {id: toString(row[1]) + ' ' + row[0]})
ON CREATE SET counter.placement = row[0], counter.hour = row[1], counter.shown = 0
SET counter.shown = counter.shown + row[2]
