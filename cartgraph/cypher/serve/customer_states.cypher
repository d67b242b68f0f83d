// For each of $ids, what it is an alias of, and the state of the customer whom it then means. If $fingerprint, also
// a summary of that customer's events, which changes whenever one is added, refunded or removed.
// `changed` tells apart histories that have the same times but other products, as a corrected file gives.
UNWIND $ids AS id
OPTIONAL MATCH (alias:Alias {id: 'customer:' + id})
OPTIONAL MATCH (c:Customer {id: coalesce(alias.means, id)})
CALL (c) {
  WITH c WHERE $fingerprint
  MATCH (c)-[r:VIEWED|CARTED|BOUGHT]->()
  WITH r.count AS standing, r.times AS times
  WITH sum(standing) AS standing, max(times[-1]) AS latest,
    sum(size(times) + times[0] % 1000003 + times[-1] % 999983) AS checksum
  RETURN [standing, latest, checksum + coalesce(c.changed, 0)] AS events
}
RETURN collect([id, alias.means, c IS NOT NULL, c.control IS NOT NULL, c.version, events]) AS states
