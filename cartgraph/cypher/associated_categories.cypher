// The categories that go with a category, by association rules.
//
// $category (text): the category's path
// $n (integer, 10): the most rows
MATCH (:Category {id: $category})-[r:ASSOCIATED_WITH]->(other)
RETURN other.id AS category, r.support AS support, r.confidence AS confidence, r.degree AS degree
ORDER BY degree DESC, confidence DESC, category LIMIT toInteger($n)
