// The links, as [alias, id], that name any of $ids.
UNWIND $ids AS id
MATCH (node:Alias {id: $prefix + id})-[r:ALIAS_OF]-(:Alias) USING INDEX node:Alias(id)
RETURN collect(DISTINCT [end IN [startNode(r), endNode(r)] | substring(end.id, size($prefix))]) AS links
