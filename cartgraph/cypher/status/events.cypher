// How many events of a kind stand, and the time of the latest in seconds.
MATCH (:Customer)-[edge:`TYPE`]->(:Product)
RETURN sum(edge.count) AS count, max(edge.last).epochSeconds AS latest
