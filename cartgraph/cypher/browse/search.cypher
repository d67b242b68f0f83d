// Nodes of a label whose id and name match the regular expression $pattern: the exact id, and then the best connected.
// It scans the label, and stops at $scan matches.
CALL () {
  MATCH (node:`Label` {id: $id}) RETURN node
  UNION
  MATCH (node:`Label`) WHERE normalize(node.id + ' ' + coalesce(node.name, ''), NFKD) =~ $pattern
  RETURN node LIMIT $scan
}
WITH node ORDER BY node.id = $id DESC, COUNT { (node)--() } DESC, node.id LIMIT $n
RETURN collect(node.id) AS ids
