"""Immutable arrays of events and triples, their id indexes, and their files on disk."""
