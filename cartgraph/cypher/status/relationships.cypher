// How many relationships of a type start at one of our nodes. One label at a time, Neo4j answers from its statistics.
CALL () {
  MATCH (:Customer)-[edge:`TYPE`]->() RETURN count(edge) AS edges
  UNION ALL MATCH (:Product)-[edge:`TYPE`]->() RETURN count(edge) AS edges
  UNION ALL MATCH (:Category)-[edge:`TYPE`]->() RETURN count(edge) AS edges
  UNION ALL MATCH (:Entity)-[edge:`TYPE`]->() RETURN count(edge) AS edges
  UNION ALL MATCH (:Brand)-[edge:`TYPE`]->() RETURN count(edge) AS edges
  UNION ALL MATCH (:Tag)-[edge:`TYPE`]->() RETURN count(edge) AS edges
  UNION ALL MATCH (:Segment)-[edge:`TYPE`]->() RETURN count(edge) AS edges
  UNION ALL MATCH (:PriceRange)-[edge:`TYPE`]->() RETURN count(edge) AS edges
  UNION ALL MATCH (:Alias)-[edge:`TYPE`]->() RETURN count(edge) AS edges
  UNION ALL MATCH (:Cartgraph)-[edge:`TYPE`]->() RETURN count(edge) AS edges
}
RETURN sum(edges) AS count
