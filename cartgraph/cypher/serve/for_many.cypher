// One of the list queries for many customers or products in one round trip. Its text replaces the marked line.
UNWIND $requests AS request
CALL (request) {
  CALL (request) {
    // LIST_QUERY
  }
  RETURN collect([rank, product_id, name, score, reason, source, price, url, image, reason_code, reason_product_id]) AS rows
}
RETURN request.id AS id, rows
