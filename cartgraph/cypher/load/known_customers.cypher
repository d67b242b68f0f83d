// The positions in $ids of the customers who exist.
UNWIND range(0, size($ids) - 1) AS i
MATCH (:Customer {id: $ids[i]})
RETURN collect(i) AS positions
