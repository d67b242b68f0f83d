"""The steps that every kind of file shares: staging rows in DuckDB, mapping columns to fields, and parsing values."""
