// Note the fingerprints of event records that a load gave, and that the graph had from another load already.
CREATE (:CartgraphRepeats {id: randomUUID(), number: $number, fingerprints: $fingerprints})
