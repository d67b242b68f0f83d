// Each customer who has a purchase in any of the orders $orders, with the products of those purchases.
// $orders is a map, in which an id is looked up at once.
MATCH (c:Customer)-[r:BOUGHT]->(p)
WHERE any(order IN r.sessions WHERE $orders[order])
RETURN c.id AS customer, collect(p.id) AS products
