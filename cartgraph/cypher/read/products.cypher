// What the models need to know of the products $ids, as columns.
UNWIND $ids AS id
MATCH (product:Product {id: id})
RETURN collect(id) AS product_id, collect(coalesce(product.name, '')) AS name,
  collect(coalesce(product.price, -1.0)) AS price, collect(coalesce(product.available, true)) AS available,
  collect(coalesce(product.listed, false)) AS listed, collect(coalesce(product.description, '')) AS description
