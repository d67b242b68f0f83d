// Each customer who has a dated event before $time, with the products of those events.
MATCH (c:Customer)-[r:`EVENTS`]->(p)
WHERE any(time IN r.times WHERE $undated < time < $time)
RETURN c.id AS customer, collect(DISTINCT p.id) AS products
