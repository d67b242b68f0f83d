// Take the writers' lock. The constraint makes a second MERGE wait for this transaction, which is never committed.
MERGE (:CartgraphLock {id: 'writer'})
