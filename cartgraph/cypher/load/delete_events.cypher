// Delete event relationships of one type. The parameters are those of create_events.
UNWIND range(0, size($customers) - 1) AS i
MATCH (c:Customer {id: $customers[i]})
USING INDEX c:Customer(id)
SET c.changed = timestamp()
WITH c, i
UNWIND range($starts[i], $starts[i + 1] - 1) AS j
MATCH (p:Product {id: $products[$product[j]]})
USING INDEX p:Product(id)
MATCH (c)-[r:`TYPE`]->(p)
DELETE r
