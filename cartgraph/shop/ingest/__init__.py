"""The ingest workflow: a shop's files are read, identified, checked and written to the graph."""
