"""Graph to scores. Nothing here knows of Neo4j or of a shop's files."""
