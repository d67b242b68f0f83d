"""The baselines: simple recommenders that every model is compared with."""
