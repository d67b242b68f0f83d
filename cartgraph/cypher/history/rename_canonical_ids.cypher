// Rename the canonical ids that aliases of one kind lead to, by the map $new.
MATCH (alias:Alias) WHERE alias.id STARTS WITH $prefix AND alias.means IS NOT NULL AND $new[alias.means] IS NOT NULL
SET alias.means = $new[alias.means]
