// Take rules off products. An edge is as in link.cypher.
UNWIND $edges AS edge
MATCH (p:Product {id: edge[3]}) USING INDEX p:Product(id)
CALL (p, edge) {
  MATCH (p)<-[r:`TYPES`]-(start) WHERE [r.rule, r.place, start.id] = edge[..3]
  DELETE r
}
