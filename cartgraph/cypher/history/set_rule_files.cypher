// Replace the rules that each of these loads gave. A null removes them.
UNWIND range(0, size($loads) - 1) AS i
MATCH (load:CartgraphLoad {id: toString($loads[i])})
SET load.rules = $rules[i]
