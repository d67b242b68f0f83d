// Which of $ids no node of a label has.
UNWIND $ids AS id
OPTIONAL MATCH (node:`Label` {id: id})
WITH id WHERE node IS NULL
RETURN collect(id) AS ids
