// Make labels, relationship types and property keys known to Neo4j before any node or edge has them. Otherwise it
// sends a warning with every query that names one, as the list queries do in a shop with no rules or aliases.
CALL () { UNWIND $labels AS name CALL db.createLabel(name) }
CALL () { UNWIND $types AS name CALL db.createRelationshipType(name) }
CALL () { UNWIND $properties AS name CALL db.createProperty(name) }
