// The products that are off sale, from the index on `available`.
MATCH (p:Product {available: false})
RETURN collect(p.id) AS ids
