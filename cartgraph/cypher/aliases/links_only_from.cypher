// The links of one kind, as [alias, id], that no load but $loads has stated.
MATCH (alias:Alias)-[r:ALIAS_OF]->(other:Alias)
WHERE alias.id STARTS WITH $prefix AND all(load IN r.loads WHERE load IN $loads)
RETURN collect([end IN [alias, other] | substring(end.id, size($prefix))]) AS links
