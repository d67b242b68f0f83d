// Delete the events between each customer and that customer's own list of products.
UNWIND range(0, size($customers) - 1) AS i
MATCH (:Customer {id: $customers[i]})-[r:VIEWED|CARTED|BOUGHT|RETURNED]->(p)
WHERE p.id IN $products[i]
DELETE r
