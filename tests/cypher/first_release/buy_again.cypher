// What a customer has bought and could buy again, the most often bought first.
//
// $customer (text): the customer's id
// $n (integer, 10): the most rows
OPTIONAL MATCH (alias:Alias {id: 'customer:' + $customer})
MATCH (:Customer {id: coalesce(alias.means, $customer)})-[r:BOUGHT]->(p) WHERE r.count > 0 AND p.available
  AND NOT EXISTS { (p)<-[b:BLOCK_RULE]-() WHERE b.from <= timestamp() < b.until }
WITH r, p ORDER BY r.count DESC, r.times[-1] DESC, p.id LIMIT toInteger($n)
RETURN p.id AS product_id, p.name AS name, r.count AS times_bought, r.last AS last_bought,
  p.price AS price, p.url AS url, p.image AS image
