// Whether the graph has any product, and any event. Neo4j answers both from its stored counts.
RETURN COUNT { (:Product) } > 0 AS has_products,
  COUNT { ()-[:VIEWED]->() } + COUNT { ()-[:CARTED]->() } + COUNT { ()-[:BOUGHT]->() } > 0 AS has_events
