// The version of every list that nodes of a label own. One whose edges someone deleted counts as unwritten.
MATCH (owner:`Label`) WHERE owner.version IS NOT NULL AND EXISTS { (owner)-[:`TYPES`]->() }
RETURN collect(owner.id) AS owners, collect(owner.version) AS versions
