// The history, newest first. The loads of one day's posts are a group, which has the number of its first.
MATCH (load:CartgraphLoad) WHERE load.number > 0
WITH load ORDER BY load.number
WITH load.group AS id, collect(load) AS loads, sum(load.rows) AS rows
WITH * ORDER BY id DESC LIMIT $limit
RETURN id, loads[0].time AS time, loads[0].kind AS kind, loads[0].source AS source, rows,
  [load IN loads | load.state] AS states, [load IN loads | load.number] AS numbers,
  any(load IN loads WHERE load.complete) AS complete
