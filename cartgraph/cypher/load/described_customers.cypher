// The customers that a customer file has named.
MATCH (c:Customer) WHERE c.sources IS NOT NULL
RETURN collect(c.id) AS ids
