// The top-level categories with the most subcategories and products, for the example storefront's menu.
MATCH (category:Category) WHERE NOT (category)-[:SUBCATEGORY_OF]->()
RETURN category.id AS id
ORDER BY COUNT { (category)<-[:SUBCATEGORY_OF|IN_CATEGORY]-() } DESC, id
LIMIT $n
