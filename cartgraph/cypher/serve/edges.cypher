// The current lists of one type that the nodes $ids own, as [owner, product, score], each from the best down.
UNWIND $ids AS id
MATCH (owner:`Label` {id: id})-[r:`TYPE`]->(p) WHERE r.version IN [owner.version, -1 - owner.version]
WITH id, r, p ORDER BY id, r.rank
RETURN collect([id, p.id, r.score]) AS edges
