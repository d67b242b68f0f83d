// The indexes, with those behind constraints, that someone else has made.
SHOW INDEXES YIELD name, type
WHERE type <> 'LOOKUP' AND NOT name STARTS WITH 'cartgraph_'
RETURN name
