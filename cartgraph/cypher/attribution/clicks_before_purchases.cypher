// The clicks from $start up to $end after which the person bought anything within $window milliseconds.
// Only these can earn credit. A record has all of one person's, each as [product, time, placement].
MATCH (click:PlacementClick)
WHERE $start <= click.time < $end
OPTIONAL MATCH (alias:Alias {id: 'customer:' + click.customer})
MATCH (person:Customer {id: coalesce(alias.means, click.customer)}) USING INDEX person:Customer(id)
WHERE EXISTS {
  (person)-[bought:BOUGHT]->() WHERE any(time IN bought.times WHERE click.time <= time <= click.time + $window)
}
RETURN person.id AS customer, collect([click.product, click.time, click.placement]) AS clicks
