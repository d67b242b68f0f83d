// Every relationship between two of our nodes. The driver is slow for each record, so one record holds all that start
// at one node: its label and id, then for each relationship the type, the end's label and id, and the properties. A
// property is [key, value], or [key, text, type] when JSON cannot hold its value.
MATCH (start:`Ours`)
CALL (start) {
  MATCH (start)-[edge]->(end:`Ours`)
  WITH edge, end, properties(edge) AS own
  RETURN collect([type(edge), head([label IN labels(end) WHERE label IN $ours]), end.id, [key IN keys(own) | CASE
    WHEN own[key] IS :: STRING | INTEGER | FLOAT | BOOLEAN | LIST<STRING> | LIST<INTEGER> | LIST<FLOAT> | LIST<BOOLEAN>
    THEN [key, own[key]] ELSE [key, toStringOrNull(own[key]), valueType(own[key])]
  END]]) AS edges
}
WITH start, edges WHERE edges <> []
RETURN head([label IN labels(start) WHERE label IN $ours]), start.id, edges
