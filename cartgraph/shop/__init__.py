"""`Shop` and its workflows, a folder each. This is the one layer that wires the others together."""
