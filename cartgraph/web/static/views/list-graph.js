// A list of recommendations as part of a picture.

import { keyOf, oneForEachPair, productOf, readNeighbourhood } from "../graph/subgraph.js";

// Enough edges of each listed product to reach its attributes and the head of its own lists.
const EDGES_PER_PRODUCT = 60;

export const ranksOf = (items) => new Map(items.map((item) => [keyOf(productOf(item)), item.rank]));

/** The listed products, with one edge from each to every node among `targets` that it leads to. */
export async function listSubgraph(context, items, targets) {
  const ids = items.map((item) => item.product_id);
  const { nodes, edges } = await readNeighbourhood(context, "Product", ids, 1, EDGES_PER_PRODUCT);
  const ranks = ranksOf(items);
  const links = edges.filter((edge) => ranks.has(edge.source) && targets.includes(edge.target));
  return { nodes: nodes.filter((node) => ranks.has(keyOf(node))), edges: oneForEachPair(links) };
}
