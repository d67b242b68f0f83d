// Delete loads from the history, with their lists of repeated events.
MATCH (node:Load|Repeats) WHERE node.number IN $loads
DELETE node
