// The time of every event of one type, with one record for each customer.
MATCH (customer:Customer)
WITH COLLECT { MATCH (customer)-[edge:`TYPE`]->(:Product) UNWIND edge.times AS time RETURN time } AS times
WHERE times <> []
RETURN times
