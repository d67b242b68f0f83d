// Those of these customers who exist.
UNWIND $ids AS id
MATCH (c:Customer {id: id})
USING INDEX c:Customer(id)
RETURN collect(id) AS ids
