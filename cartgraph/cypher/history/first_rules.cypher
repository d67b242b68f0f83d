// Keep the rules from before the load history as load 0, which is permanent and is never shown.
MERGE (load:CartgraphLoad {id: '0'})
SET load += {number: 0, group: 0, time: 0, kind: 'rules', state: 'loaded', rules: $rules}
