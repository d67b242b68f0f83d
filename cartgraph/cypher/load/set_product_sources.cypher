// Store what the loads have said of each product, where that changes nothing else.
UNWIND range(0, size($ids) - 1) AS i
MATCH (p:Product {id: $ids[i]})
USING INDEX p:Product(id)
SET p.sources = $sources[i]
