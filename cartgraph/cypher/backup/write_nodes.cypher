// Write nodes as read_nodes gave them: [id, other labels, properties].
UNWIND $rows AS row
MERGE (node:`Label` {id: row[0]})
SET node:$(row[1])
FOREACH (property IN row[2] | SET node[property[0]] = CASE property[2]
  WHEN 'ZONED DATETIME NOT NULL' THEN datetime(property[1])
  WHEN 'LOCAL DATETIME NOT NULL' THEN localdatetime(property[1])
  WHEN 'DATE NOT NULL' THEN date(property[1])
  WHEN 'DURATION NOT NULL' THEN duration(property[1])
  ELSE property[1]
END)
