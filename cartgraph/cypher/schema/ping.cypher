// Fails in a transaction that Neo4j has terminated.
RETURN 1
