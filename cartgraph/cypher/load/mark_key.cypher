// Note which key hashes this graph's addresses, unless one is noted already.
MATCH (shop:Cartgraph)
SET shop.id_key = coalesce(shop.id_key, $fingerprint)
RETURN shop.id_key AS fingerprint
