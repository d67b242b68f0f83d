"""Neighbourhood Aggregation Collaborative Filtering: `nacf`, and `nacf-paper` as it was printed."""
