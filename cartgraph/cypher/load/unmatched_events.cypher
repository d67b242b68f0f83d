// How many events are of products that no catalogue has named.
MATCH (p:Product) WHERE p.listed IS NULL
MATCH (p)<-[r:`EVENTS`]-()
RETURN sum(size(r.times)) AS events
