// Hide the published list edges that lead to the products $ids or, unless $withhold, restore them. Versions are never
// negative, so an edge with -1 - version matches no list's owner, and the same step turns it back.
UNWIND $ids AS id
MATCH (:Product {id: id})<-[r:`TYPES`]-() WHERE (r.version >= 0) = $withhold
CALL (r) {
  WITH r WHERE (r.version >= 0) = $withhold
  SET r.version = -1 - r.version
} IN TRANSACTIONS OF 20000 ROWS
