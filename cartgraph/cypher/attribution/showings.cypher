// How often each placement was shown in the hours that start from $start up to $end.
MATCH (counter:PlacementShowings)
WHERE $start <= counter.hour < $end
RETURN counter.placement AS placement, sum(counter.shown) AS shown
