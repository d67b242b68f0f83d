// One page of the products that a customer has events with, the most recently touched first.
// A product comes with all its edges, so a page never shows its views and leaves out its purchase.
// $pattern, unless it is null, is a regular expression for the product's id and name.
MATCH (:Customer {id: $customer})-[r:VIEWED|CARTED|BOUGHT|RETURNED]->(p)
WHERE ($pattern IS NULL OR normalize(p.id + ' ' + coalesce(p.name, ''), NFKD) =~ $pattern)
  // An edge may hold only events that never counted, such as a failed payment.
  AND (r.undone IS NULL OR any(time IN r.undone WHERE time <> $never_counted))
WITH p, r ORDER BY r.times[-1] DESC, type(r)
WITH p, collect(r) AS edges, max(r.times[-1]) AS latest ORDER BY latest DESC, p.id
WITH collect(edges) AS by_product, sum(size(edges)) AS total
RETURN size(by_product) AS products, total, COLLECT {
  UNWIND by_product[$offset..$offset + $n] AS edges
  UNWIND edges AS r
  WITH r, endNode(r) AS p
  RETURN r {
    product_id: p.id, name: p.name, image: p.image, relation: type(r), .count, last: toString(r.last),
    .times, .quantities, .undone
  }
} AS edges
