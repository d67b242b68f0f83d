// Expanding a node: each click adds up to K more of its neighbours to the picture.

import { EMPTY, edgeKey, kOf, keyOf, nodeOf, otherEnd, readNeighbourhood, union } from "./subgraph.js";

export const MAX_EDGES_PER_NODE = 200;

/**
 * Replays the route's expansions on a view's graph. The result's `subgraph` is the whole picture, `base` is what the
 * view gave, and `expansions` has each step's `key` with the keys of the nodes that it `added`.
 */
export async function withExpansions(context, graph) {
  const keys = graph.isExpandable ? context.route.open : [];
  const reads = [...new Set(keys)].map(async (key) => [key, await readAdjacent(context, key)]);
  const adjacent = new Map(await Promise.all(reads));
  let { subgraph } = graph;
  const expansions = [];
  for (const key of keys) {
    // A node is missing if the one that led to it has been collapsed.
    if (!subgraph.nodes.some((node) => keyOf(node) === key)) continue;
    const next = nextNeighbours({ ...graph, subgraph }, key, adjacent.get(key), kOf(context.route));
    subgraph = union(subgraph, next);
    if (!(key in next.sampled)) delete subgraph.sampled[key];
    expansions.push({ key, added: next.nodes.map(keyOf) });
  }
  return { ...graph, base: graph.subgraph, subgraph, expansions };
}

/** Whether expanding a node would add anything to the picture. */
export async function canExpand(context, graph, key) {
  return nextNeighbours(graph, key, await readAdjacent(context, key), kOf(context.route)).edges.length > 0;
}

/** Reads a node's best edges. A link may name a node that has since been deleted, which then has none. */
async function readAdjacent(context, key) {
  const { kind, id } = nodeOf(key);
  try {
    return await readNeighbourhood(context, kind, [id], 1, MAX_EDGES_PER_NODE);
  } catch (error) {
    if (error.isInvalidInput) return EMPTY;
    throw error;
  }
}

/** The subgraph of the next edges in `adjacent` that are not drawn yet, as far as the `k`th new node. */
function nextNeighbours({ subgraph, omits = () => false }, key, adjacent, k) {
  const [drawnNodes, drawnEdges] = [new Set(subgraph.nodes.map(keyOf)), new Set(subgraph.edges.map(edgeKey))];
  const undrawn = adjacent.edges.filter((edge) => !drawnEdges.has(edgeKey(edge)) && !omits(edge));
  const neighbours = undrawn.map((edge) => otherEnd(edge, key));
  const added = new Set([...new Set(neighbours)].filter((other) => !drawnNodes.has(other)).slice(0, k));
  const edges = undrawn.filter((_, i) => drawnNodes.has(neighbours[i]) || added.has(neighbours[i]));
  const hasMore = key in adjacent.sampled || edges.length < undrawn.length;
  return {
    nodes: adjacent.nodes.filter((node) => added.has(keyOf(node))),
    edges,
    sampled: hasMore ? { [key]: adjacent.sampled[key] ?? adjacent.edges.length } : {},
  };
}
