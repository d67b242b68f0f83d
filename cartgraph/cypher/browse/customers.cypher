// Customers whose id starts with $id in any case, the exact id first.
// A shop may have millions, so the index is searched for $prefixes, which are every capitalisation of the start of $id.
UNWIND $prefixes AS prefix
CALL (prefix) {
  MATCH (c:Customer) WHERE c.id STARTS WITH prefix AND toLower(c.id) STARTS WITH toLower($id)
  RETURN c.id AS id ORDER BY id LIMIT $n
}
WITH DISTINCT id ORDER BY id = $id DESC, toLower(id), id LIMIT $n
RETURN collect(id) AS ids
