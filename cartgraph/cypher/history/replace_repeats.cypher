// Replace one list of repeated events.
MATCH (repeats:CartgraphRepeats {id: $id})
SET repeats.fingerprints = $fingerprints
