"""Neighbourhood Aggregation Collaborative Filtering: our improved `nacf`, and `nacf-paper` as it was printed."""
