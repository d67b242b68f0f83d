// What a load needs to know of those of the products $ids that exist, as one list for each.
UNWIND $ids AS id
MATCH (p:Product {id: id})
USING INDEX p:Product(id)
RETURN collect([id, p.sources, p.fee, p.listed, p.available, p.price]) AS products
