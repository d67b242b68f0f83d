// Write relationships as read_edges gave them: [start id, end id, properties].
// Without the hints, a plan made while the graph is nearly empty scans a label for every row.
UNWIND $rows AS row
MATCH (start:`Start` {id: row[0]}) USING INDEX start:`Start`(id)
MATCH (end:`End` {id: row[1]}) USING INDEX end:`End`(id)
CREATE (start)-[edge:`TYPE`]->(end)
FOREACH (property IN row[2] | SET edge[property[0]] = CASE property[2]
  WHEN 'ZONED DATETIME NOT NULL' THEN datetime(property[1])
  WHEN 'LOCAL DATETIME NOT NULL' THEN localdatetime(property[1])
  WHEN 'DATE NOT NULL' THEN date(property[1])
  WHEN 'DURATION NOT NULL' THEN duration(property[1])
  ELSE property[1]
END)
