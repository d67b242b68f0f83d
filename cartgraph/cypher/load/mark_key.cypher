// Store the fingerprint of the key that hashes this graph's personal ids, unless one is stored, and return the stored
// one.
MATCH (shop:Cartgraph)
SET shop.id_key = coalesce(shop.id_key, $fingerprint)
RETURN shop.id_key AS fingerprint
