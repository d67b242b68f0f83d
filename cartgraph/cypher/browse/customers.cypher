// Customers whose id starts with $id, from the index: a shop may have millions.
MATCH (c:Customer) WHERE c.id STARTS WITH $id
WITH c.id AS id ORDER BY id LIMIT $n
RETURN collect(id) AS ids
