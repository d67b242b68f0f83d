// How many events there are.
MATCH (:Customer)-[r:`EVENTS`]->()
RETURN sum(size(r.times)) AS events
