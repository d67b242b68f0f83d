// For each of $ids, what it is an alias of, and the state of the customer whom it then means. If $fingerprint, also
// some sums over that customer's events, which change whenever an event is added, refunded or removed.
UNWIND $ids AS id
OPTIONAL MATCH (alias:Alias {id: 'customer:' + id})
OPTIONAL MATCH (c:Customer {id: coalesce(alias.means, id)})
CALL (c) {
  WITH c WHERE $fingerprint
  MATCH (c)-[r:VIEWED|CARTED|BOUGHT|RETURNED]->()
  WITH r, r.times AS times
  RETURN [count(r), sum(r.count), sum(size(times)), sum(times[0] % 1000003 + times[-1] % 999983 + size(type(r)))] AS sums
}
RETURN collect([id, alias.means, c IS NOT NULL, c.control IS NOT NULL, c.version, sums]) AS states
