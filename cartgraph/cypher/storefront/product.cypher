// What the example storefront's product page shows. A product that is not on sale gives no row.
MATCH (p:Product {id: $id}) WHERE p.available
RETURN p.id AS id, coalesce(p.name, p.id) AS name, p.price AS price, p.image AS image, p.description AS description,
       head([(p)-[:OF_BRAND]->(brand) | brand.name]) AS brand,
       head([(p)-[:IN_CATEGORY]->(category) | category.id]) AS category
