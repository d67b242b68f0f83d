// Delete the clicks that were sent under any of these customers' ids.
MATCH (click:PlacementClick)
WHERE click.customer IN $ids
DELETE click
