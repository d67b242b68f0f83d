// What a list shows of the products $ids.
UNWIND $ids AS id
MATCH (p:Product {id: id})
RETURN collect([id, p.name, p.price, p.url, p.image]) AS products
