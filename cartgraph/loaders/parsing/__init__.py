"""The steps that every kind of file shares: staging its rows in DuckDB, reshaping them, and parsing their values."""
