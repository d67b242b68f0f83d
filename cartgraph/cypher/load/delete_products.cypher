// Delete those of these products that have no events and no triples, with their list edges. Unless $listed, those that
// a catalogue lists stay.
UNWIND $ids AS id
MATCH (p:Product {id: id})
USING INDEX p:Product(id)
WHERE ($listed OR p.listed IS NULL) AND NOT EXISTS { (p)<-[:`EVENTS`]-() } AND NOT EXISTS { (p)-[{stated: true}]-() }
DETACH DELETE p
