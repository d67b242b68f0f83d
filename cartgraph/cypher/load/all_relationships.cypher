// Every relationship, to be copied into an offline import, a hundred to a record.
MATCH ()-[r]->()
WITH collect(r) AS relationships
UNWIND range(0, size(relationships) - 1, 100) AS first
RETURN [r IN relationships[first..first + 100] |
  [labels(startNode(r))[0], startNode(r).id, type(r), labels(endNode(r))[0], endNode(r).id, properties(r)]] AS rows
