// Store each click whose view is in the graph. An erased customer's views are not, so their clicks are dropped. A click
// keeps the customer's id as it was sent, because what an alias stands for can change.
UNWIND $clicks AS sent
OPTIONAL MATCH (alias:Alias {id: 'customer:' + sent.customer})
MATCH (person:Customer {id: coalesce(alias.means, sent.customer)}) USING INDEX person:Customer(id)
WHERE EXISTS { (person)-[view:VIEWED]->() WHERE sent.time IN view.times }
MERGE (click:PlacementClick {id: sent.id})
SET click += sent
