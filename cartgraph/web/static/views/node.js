// Any node, with its neighbourhood or the sample that NACF draws around it. Other views replace parts of this one.

import { el } from "../dom.js";
import { dotted, words } from "../format.js";
import { swatch } from "../graph/style.js";
import { displayName, edgesAt, keyOf, otherEnd, publicName, readNeighbourhood } from "../graph/subgraph.js";
import { linkTo } from "../router.js";
import { hint, nodeSummary, section } from "./components.js";

const DEFAULT_HOPS = 2;

/** The view also has the `node`. `hops` overrules the route's, for a view that builds its own picture. */
export async function nodeView(context, hops = context.route.hops ?? DEFAULT_HOPS) {
  const { route, get, shop } = context;
  if (!route.id.length) throw new Error("This link names nothing. Search for a customer or a product.");
  const sample =
    route.draw !== undefined && (await get("sample", { kind: route.view, id: route.id[0], seed: route.draw }));
  const subgraph = sample ? sample.picture : await readNeighbourhood(context, route.view, [route.id[0]], hops);
  const [node] = subgraph.nodes;
  return {
    node,
    title: displayName(node),
    tabTitle: publicName(node),
    subtitle: dotted(nodeSummary(node), sample && `as training draws it: ${walkText(sample.walk)}`),
    corrections: { id: [node.id] },
    graph: {
      subgraph,
      starts: [keyOf(node)],
      isExpandable: !sample,
      defaultHops: DEFAULT_HOPS,
      canSample: Boolean(shop.published),
      sample,
    },
    panel: neighbourList(node, subgraph),
  };
}

function walkText(hops) {
  const followed = (hop) => [hop.events && "events", hop.facts && "facts"].filter(Boolean).join(" and ");
  return hops.map((hop) => `up to ${hop.neighbours} ${followed(hop)} a node`).join(", then ") || "no hop";
}

function neighbourList(node, subgraph) {
  const [key, nodes] = [keyOf(node), new Map(subgraph.nodes.map((other) => [keyOf(other), other]))];
  const rows = edgesAt(subgraph, key).map((edge) => {
    const neighbour = nodes.get(otherEnd(edge, key));
    const relation = edge.source === key ? `this → ${words(edge.relation)}` : `${words(edge.relation)} → this`;
    const text = el("div", {}, el("span.name", {}, displayName(neighbour)), el("small", {}, relation));
    return el("li", {}, el("a.row", { href: linkTo(neighbour) }, swatch(neighbour.kind), text));
  });
  return section(
    "Neighbours",
    { note: "in the picture" },
    rows.length ? el("ul.rows", {}, rows) : hint("It has none."),
  );
}
