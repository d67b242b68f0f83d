// The name of the database that this session uses.
CALL db.info() YIELD name
RETURN name
