// Put each category under its parent.
UNWIND range(0, size($children) - 1) AS i
MATCH (child:Category {id: $children[i]}), (parent:Category {id: $parents[i]})
MERGE (child)-[:SUBCATEGORY_OF]->(parent)
