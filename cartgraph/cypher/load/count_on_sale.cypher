// How many of the catalogue's products are on sale.
RETURN COUNT { (:Product {listed: true, available: true}) } AS count
