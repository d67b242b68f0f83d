// How many events there are.
MATCH (:Customer)-[r:VIEWED|CARTED|BOUGHT|RETURNED]->()
RETURN sum(size(r.times)) AS events
