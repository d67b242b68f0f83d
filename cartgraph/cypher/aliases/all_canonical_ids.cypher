// Every alias of one kind, and the canonical id of each. $prefix is the kind and a colon.
MATCH (alias:Alias) WHERE alias.id STARTS WITH $prefix AND alias.means IS NOT NULL
RETURN collect(substring(alias.id, size($prefix))) AS ids, collect(alias.means) AS canonical
