// How large the graph is, and whether it has events or customers.
RETURN COUNT { () } AS nodes, COUNT { ()-->() } AS relationships, COUNT { (:Customer) } > 0 AS has_customers,
  COUNT { ()-[:VIEWED]->() } + COUNT { ()-[:CARTED]->() } + COUNT { ()-[:BOUGHT]->() } + COUNT { ()-[:RETURNED]->() }
    + COUNT { ()-[:UNCARTED]->() } > 0 AS has_events
