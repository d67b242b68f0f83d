// Everyone who can get a list, which is every customer but the guests.
MATCH (c:Customer) WHERE c.guest IS NULL
WITH c.id AS id ORDER BY id
RETURN collect(id) AS ids
