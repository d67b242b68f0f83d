// Update products. Properties that are not given, such as `version`, stay.
UNWIND $products AS product
MATCH (p:Product {id: product.id})
USING INDEX p:Product(id)
SET p += product
