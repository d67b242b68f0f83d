// Those of these customers who exist.
UNWIND $ids AS id
MATCH (:Customer {id: id})
RETURN collect(id) AS ids
