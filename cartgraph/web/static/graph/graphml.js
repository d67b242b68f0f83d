// Saves a subgraph as a GraphML file, which the server writes.

import { createClient } from "../api.js";
import { el } from "../dom.js";

// The server takes a megabyte in one request, and a character is at most three bytes.
const MAX_PART_LENGTH = 300_000;

export async function saveGraphml({ nodes, edges }, filename) {
  const { post } = createClient();
  const bodies = [
    ...inParts(nodes).map((part) => ({ nodes: part, edges: [] })),
    ...inParts(edges).map((part) => ({ nodes: [], edges: part })),
  ];
  const documents = await Promise.all(bodies.map((body) => post("graphml", body)));
  // Every document has the same text before and after the contents of its <graph> element.
  const start = documents[0].indexOf(">", documents[0].indexOf("<graph ")) + 1;
  const end = documents[0].lastIndexOf("</graph>") - documents[0].length;
  const contents = documents.map((text) => text.slice(start, end));
  const href = URL.createObjectURL(new Blob([documents[0].slice(0, start), ...contents, documents[0].slice(end)]));
  el("a", { href, download: filename }).click();
  URL.revokeObjectURL(href);
}

/** Halves a list until each part is small enough to send. */
function inParts(items) {
  if (items.length < 2 || JSON.stringify(items).length <= MAX_PART_LENGTH) return [items];
  const half = Math.ceil(items.length / 2);
  return [...inParts(items.slice(0, half)), ...inParts(items.slice(half))];
}
