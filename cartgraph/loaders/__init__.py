"""Files to checked tables, spooled to disk before anything is written. Nothing here knows of Neo4j.

A source passes through `containers` (bytes to rows of text), `layouts` (columns to fields) and `intake` (text to
values), and ends in the spool as events, products, customers or triples.
"""
