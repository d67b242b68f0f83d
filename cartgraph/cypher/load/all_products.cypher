// Every product, or with $listed only those that a catalogue lists, as in products.cypher, a thousand to a record.
MATCH (p:Product)
WHERE NOT $listed OR p.listed
WITH collect(p) AS products
UNWIND range(0, size(products) - 1, 1000) AS first
RETURN [p IN products[first..first + 1000] | [p.id, p.sources, p.fee, p.listed, p.available, p.price]] AS products
