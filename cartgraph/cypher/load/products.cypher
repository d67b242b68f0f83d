// What a load needs to know of those of these products that exist.
UNWIND $ids AS id
MATCH (p:Product {id: id})
USING INDEX p:Product(id)
RETURN id, p.sources AS sources, p.fee AS fee, p.listed AS listed, p.available AS available
