// The relationship types in use, by cartgraph or by anyone else.
CALL db.relationshipTypes() YIELD relationshipType AS type
RETURN type ORDER BY type
