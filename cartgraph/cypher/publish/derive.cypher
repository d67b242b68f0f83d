// Copy the first $most edges of each product's bought-with or viewed-with list to ALSO_BOUGHT or ALSO_VIEWED edges,
// marked as derived. An edge of those types that a load gave is left as it is.
UNWIND $owners AS id
MATCH (product:Product {id: id})
WITH product, COLLECT {
  MATCH (product)-[r:`PARTNER`]->(p) WHERE r.version = product.version AND r.rank <= $most RETURN p
} AS partners, COLLECT { MATCH (product)-[r:`FACT`]->() RETURN r } AS facts
WITH product, [p IN partners WHERE NOT p IN [r IN facts | endNode(r)]] AS new,
  [r IN facts WHERE r.derived AND NOT endNode(r) IN partners] AS old
FOREACH (r IN old | DELETE r)
FOREACH (p IN new | CREATE (product)-[:`FACT` {derived: true}]->(p))
