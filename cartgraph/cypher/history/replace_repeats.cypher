// Replace one list of repeated events.
MATCH (repeats:Repeats {id: $id})
SET repeats.fingerprints = $fingerprints
