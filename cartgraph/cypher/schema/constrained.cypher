// The labels whose ids are unique already.
SHOW UNIQUENESS CONSTRAINTS YIELD entityType, labelsOrTypes, properties
WHERE entityType = 'NODE' AND properties = ['id']
RETURN labelsOrTypes[0] AS label
