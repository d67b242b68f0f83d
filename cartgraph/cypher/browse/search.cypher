// Nodes of a label whose id or name holds every one of $words, the exact id first and then the best connected.
// It looks through the label, and stops at $scan matches.
CALL () {
  MATCH (node:`Label` {id: $id}) RETURN node
  UNION
  MATCH (node:`Label`)
  WITH node, toLower(node.id + ' ' + coalesce(node.name, '')) AS text WHERE all(word IN $words WHERE text CONTAINS word)
  RETURN node LIMIT $scan
}
WITH node ORDER BY node.id = $id DESC, COUNT { (node)--() } DESC, node.id LIMIT $n
RETURN collect(node.id) AS ids
