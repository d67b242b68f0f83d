// Customers who share a customer's latest products. A rarely chosen product counts for more.
//
// It reads 20 products and 100 edges of each; `sampled` says that there were more.
//
// $customer (text): the customer's id
// $n (integer, 10): the most rows
OPTIONAL MATCH (alias:Alias {id: 'customer:' + $customer})
MATCH (c:Customer {id: coalesce(alias.means, $customer)})-[e:VIEWED|CARTED|BOUGHT]->(p) WHERE e.count > 0
WITH c, p, max(e.times[-1]) AS time ORDER BY time DESC, p.id
WITH c, collect({p: p, audience: COUNT { (p)<-[:VIEWED|CARTED|BOUGHT]-() }}) AS history
WITH c, history[..20] AS latest, size(history) > 20 OR any(one IN history WHERE one.audience > 100) AS sampled
UNWIND latest AS one
WITH c, sampled, one.p AS p, one.audience AS audience
CALL (c, p) {
  MATCH (p)<-[e:VIEWED|CARTED|BOUGHT]-(other)
  WITH e, other LIMIT 100
  WITH other WHERE e.count > 0 AND other <> c AND other.guest IS NULL
  RETURN DISTINCT other
}
RETURN other.id AS customer_id, count(p) AS shared_products, sum(1 / log(1 + audience)) AS score, sampled
ORDER BY score DESC, customer_id LIMIT toInteger($n)
