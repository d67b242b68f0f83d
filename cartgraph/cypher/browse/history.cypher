// A customer's $n newest edges to products, and how many there are.
MATCH (:Customer {id: $customer})-[r:VIEWED|CARTED|BOUGHT|RETURNED]->(p)
WITH r, p ORDER BY r.times[-1] DESC, type(r), p.id
WITH collect({product_id: p.id, name: p.name, relation: type(r), count: r.count, last: toString(r.last)}) AS rows
RETURN rows[..$n] AS rows, size(rows) AS total
