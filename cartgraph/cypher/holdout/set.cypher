// Put customers in the control group or, when $control is null, take them out.
UNWIND $ids AS id
MATCH (c:Customer {id: id}) USING INDEX c:Customer(id)
WHERE c.guest IS NULL AND (c.control IS NULL) <> ($control IS NULL)
SET c.control = $control
