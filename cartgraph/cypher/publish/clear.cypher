// Delete these owners' edges that belong to no current list.
UNWIND $owners AS id
MATCH (owner:`Label` {id: id})
WITH owner, owner.version AS version
MATCH (owner)-[r:`TYPES`]->() WHERE version IS NULL OR r.version <> version
DELETE r
