// Update products. Properties that are not given, such as `version`, stay.
UNWIND $products AS product
MATCH (p:Product {id: product.id})
SET p += product
