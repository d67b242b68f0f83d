// The next $size customers, in order of id, each with a number that changes whenever their events do. Every writer of
// events sets `changed`, and the count of relationships also shows those that were made or deleted in other ways.
MATCH (customer:Customer) WHERE customer.id > $after
WITH customer ORDER BY customer.id LIMIT $size
RETURN collect(customer.id) AS ids, collect(
  (coalesce(customer.changed, 0) * 65536 + COUNT { (customer)-[:VIEWED|CARTED|BOUGHT]->() })
  * CASE WHEN customer.guest THEN -1 ELSE 1 END
) AS stamps
