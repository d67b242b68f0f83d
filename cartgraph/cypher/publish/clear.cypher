// Delete these nodes' list edges whose version is not the node's current one. A current edge to a blocked product is
// hidden under the version -1 - version, and stays.
UNWIND $owners AS id
MATCH (owner:`Label` {id: id})
WITH owner, owner.version AS version
MATCH (owner)-[r:`TYPES`]->() WHERE version IS NULL OR NOT r.version IN [version, -1 - version]
DELETE r
