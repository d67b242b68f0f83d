// Take the lock of this name. The constraint makes a second MERGE wait for this transaction, which is never committed.
MERGE (:CartgraphLock {id: $name})
