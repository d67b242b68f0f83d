"""The recommender models. They learn from an in-memory `Graph`, and know nothing of Neo4j or of files."""

import os

# Large tensors are made and freed at every step. In huge pages, faulting them in takes half the time or less.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
