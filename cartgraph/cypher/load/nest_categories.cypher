// Put each category under its parent.
UNWIND range(0, size($children) - 1) AS i
MATCH (child:Category {id: $children[i]}), (parent:Category {id: $parents[i]})
USING INDEX child:Category(id) USING INDEX parent:Category(id)
MERGE (child)-[:SUBCATEGORY_OF]->(parent)
