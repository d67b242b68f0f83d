// Delete the nodes of one label that have no relationships left but published lists, or the link to their own parent.
MATCH (node:`Label`)
WHERE NOT EXISTS {
  MATCH (node)-[r]-()
  WHERE NOT type(r) IN $results AND NOT (type(r) = 'SUBCATEGORY_OF' AND startNode(r) = node AND r.stated IS NULL)
}
DETACH DELETE node
RETURN count(*) AS pruned
