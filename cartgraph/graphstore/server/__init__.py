"""The managed Neo4j: a real Community server that a home starts for itself."""

from cartgraph.graphstore.server.server import Server

__all__ = ["Server"]
