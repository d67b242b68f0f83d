// Make or update products. Properties that are not given, such as `version`, stay.
UNWIND range(0, size($ids) - 1) AS i
MERGE (p:Product {id: $ids[i]})
SET p += $properties[i]
