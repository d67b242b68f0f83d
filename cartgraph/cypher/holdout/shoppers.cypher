// Every customer with an event before $until, and those of them who bought something from $since on.
MATCH (c:Customer) WHERE c.guest IS NULL AND EXISTS { (c)-[r:VIEWED|CARTED|BOUGHT]->() WHERE r.times[0] < $until }
RETURN collect(c.id) AS everyone,
  collect(CASE WHEN EXISTS { (c)-[r:BOUGHT]->() WHERE r.times[-1] >= $since } THEN c.id END) AS buyers
