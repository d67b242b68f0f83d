// The owners of edges that belong to no current list, which only a publish that was killed leaves.
MATCH (owner:`Label`)-[r:`TYPES`]->()
WHERE owner.version IS NULL OR NOT r.version IN [owner.version, -1 - owner.version]
RETURN collect(DISTINCT owner.id) AS owners
