// The events, of every kind, between each customer and that customer's own list of products, or any product.
UNWIND range(0, size($customers) - 1) AS i
MATCH (c:Customer {id: $customers[i]})-[r:VIEWED|CARTED|BOUGHT|RETURNED]->(p)
USING INDEX c:Customer(id)
WHERE $products IS NULL OR p.id IN $products[i]
RETURN collect(c.id) AS customer_id, collect(p.id) AS product_id, collect(type(r)) AS types, collect(r.times) AS times,
  collect(coalesce(r.sessions, [])) AS sessions, collect(coalesce(r.quantities, [])) AS quantities,
  collect(coalesce(r.prices, [])) AS prices, collect(coalesce(r.origins, [])) AS origins
