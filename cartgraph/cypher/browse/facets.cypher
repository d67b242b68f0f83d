// The keys of the nodes that narrow a page of the catalogue: the subcategories of $category, or, if that is null,
// the top categories and the brands. Of each kind, the $n best connected are given in the order of their ids.
CALL () {
  MATCH (node:Category)
  WHERE CASE
    WHEN $category IS NULL THEN NOT EXISTS { (node)-[:SUBCATEGORY_OF]->() }
    ELSE EXISTS { (node)-[:SUBCATEGORY_OF]->(:Category {id: $category}) }
  END
  RETURN 'Category:' + node.id AS key ORDER BY COUNT { (node)<--() } DESC, key LIMIT $n
  UNION ALL
  MATCH (node:Brand) WHERE $category IS NULL
  RETURN 'Brand:' + node.id AS key ORDER BY COUNT { (node)<--() } DESC, key LIMIT $n
}
RETURN key ORDER BY toLower(key)
