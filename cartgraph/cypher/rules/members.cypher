// The products of some brands, tags or categories, with their subtrees.
MATCH (shelf:`Label`) WHERE shelf.id IN $ids
MATCH (shelf)<-[:SUBCATEGORY_OF*0..]-()<-[:IN_CATEGORY|OF_BRAND|TAGGED]-(p:Product)
RETURN collect(DISTINCT p.id) AS ids
