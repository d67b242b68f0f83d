// Store what the loads have said of each customer, and make those that are missing. A null removes it.
UNWIND range(0, size($ids) - 1) AS i
MERGE (c:Customer {id: $ids[i]})
SET c.sources = $sources[i]
