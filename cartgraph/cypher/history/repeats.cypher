// Every list of repeated events, earlier loads first.
MATCH (repeats:CartgraphRepeats)
WITH repeats ORDER BY repeats.number
RETURN repeats.id AS id, repeats.number AS number, repeats.fingerprints AS fingerprints
