"""Read-only queries for the graph browser and for exports."""
