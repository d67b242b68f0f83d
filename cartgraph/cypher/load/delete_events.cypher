// Delete the events between each customer and that customer's own list of products, or any product.
UNWIND range(0, size($customers) - 1) AS i
MATCH (c:Customer {id: $customers[i]})-[r:VIEWED|CARTED|BOUGHT|RETURNED]->(p)
USING INDEX c:Customer(id)
WHERE $products IS NULL OR p.id IN $products[i]
DELETE r
