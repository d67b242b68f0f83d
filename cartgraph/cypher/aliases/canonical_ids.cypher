// Those of $ids that are aliases, and the canonical id of each. $prefix is the kind and a colon.
UNWIND $ids AS id
MATCH (alias:Alias {id: $prefix + id}) USING INDEX alias:Alias(id)
WHERE alias.means IS NOT NULL
RETURN collect(id) AS ids, collect(alias.means) AS canonical
