"""Graph to scores. Nothing here knows of Neo4j or of a shop's files."""

import os

# Large tensors are made and freed at every step. In huge pages, faulting them in takes half the time or less.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
