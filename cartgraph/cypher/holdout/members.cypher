// The whole control group.
MATCH (c:Customer) WHERE c.control
RETURN collect(c.id) AS ids
