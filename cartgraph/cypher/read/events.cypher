// The events of the customers $ids, as columns with one entry an edge. A list that an edge lacks comes back empty.
UNWIND range(0, size($ids) - 1) AS person
MATCH (customer:Customer {id: $ids[person]})-[r:VIEWED|CARTED|BOUGHT]->(product:Product)
RETURN collect(person) AS people, collect(product.id) AS products,
  collect(CASE type(r) WHEN 'VIEWED' THEN 0 WHEN 'CARTED' THEN 1 ELSE 2 END) AS kinds,
  collect(r.times) AS times,
  collect(coalesce(r.sessions, [])) AS sessions,
  collect(coalesce(r.quantities, [])) AS quantities,
  collect(coalesce(r.prices, [])) AS prices,
  collect(coalesce(r.undone, [])) AS undone,
  collect(DISTINCT CASE WHEN customer.guest THEN person END) AS guests
