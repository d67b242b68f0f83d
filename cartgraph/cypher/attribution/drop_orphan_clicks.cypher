// Delete the clicks whose views are no longer in the graph.
MATCH (click:PlacementClick)
OPTIONAL MATCH (alias:Alias {id: 'customer:' + click.customer})
OPTIONAL MATCH (person:Customer {id: coalesce(alias.means, click.customer)})
WITH click, person
WHERE person IS NULL OR NOT EXISTS { (person)-[view:VIEWED]->() WHERE click.time IN view.times }
CALL (click) { DELETE click } IN TRANSACTIONS OF 20000 ROWS
