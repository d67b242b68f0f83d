"""Turn scores into filtered, ranked lists with reasons. Nothing in this package uses Neo4j."""
