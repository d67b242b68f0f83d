// Those of these customers who are in the control group.
UNWIND $ids AS id
MATCH (c:Customer {id: id}) USING INDEX c:Customer(id)
WHERE c.control
RETURN collect(id) AS ids
