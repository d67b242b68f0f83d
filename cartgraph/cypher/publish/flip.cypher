// Set each list owner's version, which switches readers to the edges with that version. A null means that it has no
// list.
UNWIND range(0, size($owners) - 1) AS i
MATCH (owner:`Label` {id: $owners[i]})
SET owner.version = $versions[i]
