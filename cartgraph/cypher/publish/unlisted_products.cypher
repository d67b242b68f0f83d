// The products that have no lists yet, and a name, description or attribute by which to find their alternatives.
MATCH (product:Product) WHERE product.version IS NULL
  AND (coalesce(product.name, product.description) IS NOT NULL OR EXISTS { (product)-->(:Brand|Category|Tag|Entity) })
RETURN collect(product.id) AS ids
