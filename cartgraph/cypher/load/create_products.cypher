// New products, with their relationships. $links.TYPE[i] holds the ids at the far end of product i's.
UNWIND range(0, size($products) - 1) AS i
CREATE (p:Product)
SET p = $products[i]
WITH p, i
CALL (p, i) {
  UNWIND $links.IN_CATEGORY[i] AS id
  MATCH (other:Category {id: id}) USING INDEX other:Category(id)
  CREATE (p)-[:IN_CATEGORY]->(other)
}
CALL (p, i) {
  UNWIND $links.OF_BRAND[i] AS id
  MATCH (other:Brand {id: id}) USING INDEX other:Brand(id)
  CREATE (p)-[:OF_BRAND]->(other)
}
CALL (p, i) {
  UNWIND $links.TAGGED[i] AS id
  MATCH (other:Tag {id: id}) USING INDEX other:Tag(id)
  CREATE (p)-[:TAGGED]->(other)
}
CALL (p, i) {
  UNWIND $links.IN_PRICE_RANGE[i] AS id
  MATCH (other:PriceRange {id: id}) USING INDEX other:PriceRange(id)
  CREATE (p)-[:IN_PRICE_RANGE]->(other)
}
