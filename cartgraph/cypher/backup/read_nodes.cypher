// Every node with a label, with its other labels and its properties.
// A property is [key, value], or [key, text, type] when JSON cannot hold its value.
MATCH (node:`Label`)
RETURN node.id, [label IN labels(node) WHERE label <> $label],
       [key IN keys(node) WHERE key <> 'id' | CASE
         WHEN node[key] IS :: STRING | INTEGER | FLOAT | BOOLEAN | LIST<STRING> | LIST<INTEGER> | LIST<FLOAT> | LIST<BOOLEAN>
         THEN [key, node[key]] ELSE [key, toStringOrNull(node[key]), valueType(node[key])]
       END]
