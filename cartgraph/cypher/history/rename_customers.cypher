// Give the customers $old the distinct ids $new, unless another customer has one already.
UNWIND range(0, size($old) - 1) AS i
MATCH (c:Customer {id: $old[i]})
USING INDEX c:Customer(id)
WHERE NOT EXISTS { (:Customer {id: $new[i]}) }
SET c.id = $new[i]
