// Every product, or only those that a catalogue has named ($listed is true) or has not (false).
MATCH (p:Product)
WHERE $listed IS NULL OR coalesce(p.listed, false) = $listed
RETURN p.id AS id, p.sources AS sources
