"""Resolves the ids and names that users type to the ids in the graph."""
