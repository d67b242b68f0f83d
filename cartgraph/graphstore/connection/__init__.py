"""Connections to Neo4j: the address, queries and transactions, the writers' lock, and errors."""
