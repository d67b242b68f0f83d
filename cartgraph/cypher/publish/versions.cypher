// The version of every list that nodes of a label own.
MATCH (owner:`Label`) WHERE owner.version IS NOT NULL
RETURN collect(owner.id) AS owners, collect(owner.version) AS versions
