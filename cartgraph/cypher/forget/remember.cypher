// Keep the keyed hashes by which a later load knows to leave these people out.
UNWIND $ids AS id
MERGE (:Forgotten {id: id})
