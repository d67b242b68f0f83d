// Turn readers to the new lists. An owner whose version is null has no list any more.
UNWIND range(0, size($owners) - 1) AS i
MATCH (owner:`Label` {id: $owners[i]})
SET owner.version = $versions[i]
