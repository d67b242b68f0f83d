// Every relationship between two of our nodes: its type and its ends' labels, then their ids and its properties.
// A property is [key, value], or [key, text, type] when JSON cannot hold its value.
MATCH (start:`Ours`)-[edge]->(end:`Ours`)
RETURN type(edge),
       head([label IN labels(start) WHERE label IN $ours]), head([label IN labels(end) WHERE label IN $ours]),
       start.id, end.id,
       [key IN keys(edge) | CASE
         WHEN edge[key] IS :: STRING | INTEGER | FLOAT | BOOLEAN | LIST<STRING> | LIST<INTEGER> | LIST<FLOAT> | LIST<BOOLEAN>
         THEN [key, edge[key]] ELSE [key, toStringOrNull(edge[key]), valueType(edge[key])]
       END]
