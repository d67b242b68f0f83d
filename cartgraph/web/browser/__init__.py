"""The reads that only the graph browser needs."""
