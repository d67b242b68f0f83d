// Each customer who has events with $products[i] that came under one of the ids $given[i], and those products.
UNWIND range(0, size($products) - 1) AS i
MATCH (p:Product {id: $products[i]})<-[r:`EVENTS`]-(c:Customer)
USING INDEX p:Product(id)
WHERE any(id IN coalesce(r.product_origins, ['']) WHERE CASE id WHEN '' THEN p.id ELSE id END IN $given[i])
RETURN c.id AS customer, collect(DISTINCT p.id) AS products
