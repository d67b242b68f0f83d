"""Scores to filtered, ranked lists with reasons. Nothing here knows of Neo4j."""
