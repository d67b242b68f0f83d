// The rules that each standing load gave, earlier loads first.
MATCH (load:CartgraphLoad) WHERE load.rules IS NOT NULL AND load.state <> 'unloading'
RETURN load.number AS number, load.rules AS rules ORDER BY number
