// How many events of a kind there are, less refunded purchases, and the time of the latest in milliseconds.
MATCH (:Customer)-[edge:`TYPE`]->(:Product)
RETURN sum(edge.count) AS count, max(edge.last).epochMillis AS latest
