// One page of product ids in the order of their names, and how many products there are in all.
// They are those of the `Label` node $id, with a category's whole subtree, or every product if $id is null.
// $pattern, unless it is null, is a regular expression for the product's id and name.
CALL () {
  WITH $id AS id WHERE id IS NULL
  MATCH (p:Product) RETURN p
  UNION
  MATCH (:`Label` {id: $id})<-[:SUBCATEGORY_OF*0..]-()<-[:IN_CATEGORY|OF_BRAND|TAGGED|IN_PRICE_RANGE]-(p:Product)
  RETURN p
}
WITH p WHERE $pattern IS NULL OR normalize(p.id + ' ' + coalesce(p.name, ''), NFKD) =~ $pattern
WITH p ORDER BY toLower(coalesce(p.name, p.id)), p.id
WITH collect(p.id) AS ids
RETURN size(ids) AS total, ids[$offset..$offset + $n] AS ids
