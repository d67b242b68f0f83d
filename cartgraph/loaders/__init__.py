"""Reads a shop's files into checked tables in a scratch DuckDB database, the spool. Nothing here knows of Neo4j.

`reading.read_sources` is the entry point. A source passes through `formats` (bytes to rows of text), `columns` and
`layouts` (which column holds which field), and `parsing` and `tables` (text to checked values).
"""
