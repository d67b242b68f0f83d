// The event relationships between each customer and that customer's own list of products, or any product, as columns.
// A property that a relationship lacks comes back empty.
UNWIND range(0, size($customers) - 1) AS i
MATCH (c:Customer {id: $customers[i]})-[r:`EVENTS`]->(p)
USING INDEX c:Customer(id)
WHERE $products IS NULL OR p.id IN $products[i]
RETURN collect(c.id) AS customer_id, collect(c.guest IS NOT NULL) AS guests, collect(p.id) AS product_id,
  collect(type(r)) AS types, collect(r.times) AS times, collect(coalesce(r.sessions, [])) AS sessions,
  collect(coalesce(r.quantities, [])) AS quantities, collect(coalesce(r.prices, [])) AS prices,
  collect(coalesce(r.origins, [])) AS origins, collect(coalesce(r.loads, [])) AS loads,
  collect(coalesce(r.lines, [])) AS lines, collect(coalesce(r.product_origins, [])) AS product_origins,
  collect(coalesce(r.records, '')) AS records
