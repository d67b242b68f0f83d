// How many products are available, counted no further than $most.
MATCH (p:Product {available: true})
WITH p LIMIT $most
RETURN count(p) AS count
