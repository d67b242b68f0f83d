// Subgraphs as the API gives them, {nodes, edges, sampled, full}, and the names of their nodes.

import { typedAddress } from "../session.js";

export const EMPTY = { nodes: [], edges: [], sampled: {}, full: false };

const DEFAULT_K = 8;
const MAX_START_NODES = 100;
const HASHED_ID = /^[0-9a-f]{64}$/;

export const keyOf = (node) => `${node.kind}:${node.id}`;
export const edgeKey = (edge) => JSON.stringify([edge.source, edge.relation, edge.target]);
export const edgesAt = (subgraph, key) => subgraph.edges.filter((edge) => edge.source === key || edge.target === key);
export const otherEnd = (edge, key) => (edge.source === key ? edge.target : edge.source);
export const productOf = (row) => ({ kind: "Product", id: row.product_id, name: row.name });

export function nodeOf(key) {
  const colon = key.indexOf(":");
  return { kind: key.slice(0, colon), id: key.slice(colon + 1) };
}

/** A node's name or id, with the hash of an e-mail address cut short. */
export const publicName = (node) => node.name ?? (HASHED_ID.test(node.id) ? `${node.id.slice(0, 8)}…` : node.id);

/** As `publicName`, except that a customer goes by their e-mail address if the user typed it. */
export const displayName = (node) => (node.kind === "Customer" && typedAddress(node.id)) || publicName(node);

/** A node's id, if that tells the user more than its name. */
export const otherId = (node) => displayName(node) !== node.id && !HASHED_ID.test(node.id) && node.id;

/** The union of some subgraphs, in which the properties that each gives of a node or an edge add up. */
export function union(...subgraphs) {
  const distinct = (part, key) => {
    const byKey = new Map();
    for (const item of subgraphs.flatMap((subgraph) => subgraph[part] ?? []))
      byKey.set(key(item), { ...byKey.get(key(item)), ...item });
    return [...byKey.values()];
  };
  return {
    nodes: distinct("nodes", keyOf),
    edges: distinct("edges", edgeKey),
    sampled: Object.assign({}, ...subgraphs.map((subgraph) => subgraph.sampled)),
    full: subgraphs.some((subgraph) => subgraph.full),
  };
}

/** The first edge between each pair of nodes, whichever way it points. */
export function oneForEachPair(edges) {
  const byPair = Map.groupBy(edges, ({ source, target }) => JSON.stringify([source, target].sort()));
  return [...byPair.values()].map(([first]) => first);
}

export const kOf = (route) => Number(route.k ?? DEFAULT_K);

/** Reads the neighbourhood of some nodes of one kind, without the relations that the route hides. */
export async function readNeighbourhood({ route, get, relations }, kind, ids, hops, neighbours = kOf(route)) {
  if (!ids.length) return EMPTY;
  const relation = route.hide.length ? relations.filter((type) => !route.hide.includes(type)) : null;
  const id = ids.slice(0, MAX_START_NODES);
  return get("neighbourhood", { kind, id, hops: relation?.length === 0 ? 0 : hops, neighbours, relation });
}
