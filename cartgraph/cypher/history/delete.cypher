// Delete loads from the history, with their lists of repeated events.
MATCH (node:CartgraphLoad|CartgraphRepeats) WHERE node.number IN $loads
DELETE node
