// How many clicks each placement got from $start up to $end. One that was sent under two of a person's ids counts once.
MATCH (click:PlacementClick)
WHERE $start <= click.time < $end
OPTIONAL MATCH (alias:Alias {id: 'customer:' + click.customer})
RETURN click.placement AS placement,
       count(DISTINCT [coalesce(alias.means, click.customer), click.product, click.time]) AS clicks
