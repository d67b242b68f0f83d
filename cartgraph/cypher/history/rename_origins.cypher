// Rename the aliases under which events came, by the map $new. The customer's own id is stored as ''.
MATCH (c:Customer)-[r:`EVENTS`]->() WHERE any(id IN r.origins WHERE $new[id] IS NOT NULL)
CALL (c, r) {
  WITH [id IN r.origins | coalesce(nullIf(coalesce($new[id], id), c.id), '')] AS origins
  SET r.origins = CASE WHEN any(id IN origins WHERE id <> '') THEN origins END
} IN TRANSACTIONS OF 20000 ROWS
