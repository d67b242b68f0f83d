// The rules that each load gave, earlier loads first. Loads that are being undone are left out.
MATCH (load:CartgraphLoad) WHERE load.rules IS NOT NULL AND load.state <> 'unloading'
RETURN load.number AS number, load.rules AS rules ORDER BY number
