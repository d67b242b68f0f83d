"""Writes checked tables to Neo4j. Every write can be repeated, so a load that was killed is simply run again."""
