// Pictures, as the API gives them: {nodes, edges, sampled, full}.

import { get } from "./api.js";

export const EMPTY = { nodes: [], edges: [], sampled: {}, full: false };
export const NEIGHBOURS = 8;

export const keyOf = (node) => `${node.kind}:${node.id}`;
export const edgeKey = (edge) => JSON.stringify([edge.source, edge.relation, edge.target]);
export const nameOf = (node) => node.name ?? node.id;
export const productOf = (row) => ({ kind: "Product", id: row.product_id, name: row.name });

export function nodeOf(key) {
  const colon = key.indexOf(":");
  return { kind: key.slice(0, colon), id: key.slice(colon + 1) };
}

/** One picture of several, in which what each says of a node or an edge adds up. */
export function merged(...pictures) {
  const distinct = (items, key) => {
    const found = new Map();
    for (const item of items) found.set(key(item), { ...found.get(key(item)), ...item });
    return [...found.values()];
  };
  return {
    nodes: distinct(
      pictures.flatMap((picture) => picture.nodes),
      keyOf,
    ),
    edges: distinct(
      pictures.flatMap((picture) => picture.edges),
      edgeKey,
    ),
    sampled: Object.assign({}, ...pictures.map((picture) => picture.sampled)),
    full: pictures.some((picture) => picture.full),
  };
}

/** The neighbourhood of some nodes, under the place's K and relation filter. */
export async function around(place, kind, id, hops) {
  const shown = place.hide.length ? (await get("relations")).filter((type) => !place.hide.includes(type)) : undefined;
  const reach = { hops: shown?.length === 0 ? 0 : hops, neighbours: place.k ?? NEIGHBOURS, relation: shown };
  return get("neighbourhood", { kind, id, ...reach });
}

/** The picture, and one more hop from each node that the user has expanded. */
export async function expanded(place, picture) {
  const more = place.open.map(nodeOf).map((node) => around(place, node.kind, node.id, 1));
  return merged(picture, ...(await Promise.all(more)));
}
