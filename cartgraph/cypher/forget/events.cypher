// What erasing these customers takes from the running totals: their events by type, and the time of the latest.
UNWIND $ids AS id
MATCH (customer:Customer {id: id})-[edge:VIEWED|CARTED|BOUGHT]->(:Product) USING INDEX customer:Customer(id)
RETURN type(edge) AS type, sum(edge.count) AS count, max(edge.last).epochMillis AS latest
