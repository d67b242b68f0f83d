// Each customer who has a record from any of $loads, with the products of those records.
MATCH (c:Customer)-[r:`EVENTS`]->(p)
WHERE any(load IN r.loads WHERE load IN $loads)
RETURN c.id AS customer, collect(DISTINCT p.id) AS products
