// Whether there are events, and how many are of products that no catalogue has named.
MATCH (p:Product) WHERE p.listed IS NULL
MATCH (p)<-[r:VIEWED|CARTED|BOUGHT|RETURNED]-()
WITH sum(size(r.times)) AS unmatched
RETURN unmatched, EXISTS { (:Customer)-[:VIEWED|CARTED|BOUGHT|RETURNED]->() } AS any
