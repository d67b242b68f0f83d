// Delete these owners' edges that belong to no current list. One that a block withholds has -1 - version.
UNWIND $owners AS id
MATCH (owner:`Label` {id: id})
WITH owner, owner.version AS version
MATCH (owner)-[r:`TYPES`]->() WHERE version IS NULL OR NOT r.version IN [version, -1 - version]
DELETE r
