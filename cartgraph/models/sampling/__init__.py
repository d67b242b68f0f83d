"""Sampled neighbourhoods, as blocks."""
