// A product's categories, brands and tags as keys, and the ids of the rules that apply to it.
MATCH (p:Product {id: $product})
RETURN p.fee IS NOT NULL AS fee,
  COLLECT {
    MATCH (p)-[r:IN_CATEGORY|OF_BRAND|TAGGED]->(node)
    RETURN [label IN labels(node) WHERE label IN $labels][0] + ':' + node.id AS key ORDER BY key
  } AS attributes,
  COLLECT { MATCH (p)<-[r:`RULES`]-() RETURN DISTINCT r.rule } AS rules
