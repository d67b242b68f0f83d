// A customer or product that the simulation did not make, if there is any. The anonymous visitors of the demo's own
// storefront do not count.
MATCH (node:Customer|Product) WHERE NOT node.id =~ '[CP][0-9]+|visitor[.][0-9a-f.]+'
RETURN node.id AS id LIMIT 1
