// A customer: their list and their history, side by side and as a picture.

import { el } from "../dom.js";
import { ago } from "../format.js";
import { displayName, kOf, keyOf, productOf, readNeighbourhood, union } from "../graph/subgraph.js";
import { link, updateRoute } from "../router.js";
import { rememberAddress } from "../session.js";
import { columns, pageParameters, rankedList, readList, section, tabs } from "./components.js";
import { explanationGraph, explanationPanel } from "./explanation.js";
import { historySection } from "./history.js";
import { listSubgraph, ranksOf } from "./list-graph.js";
import { nodeView } from "./node.js";

const DEFAULT_HOPS = 1;
const PRODUCTS_FOR_PICTURE = 200; // the largest K

export async function customerView(context) {
  const { route, get, shop } = context;
  const customer = route.id[0];
  const listOptions = { customer, live: Boolean(route.live), new_only: Boolean(route.new) };
  const [view, history, recent, list, explanation] = await Promise.all([
    nodeView(context, 0),
    get("history", { customer, ...pageParameters(route) }),
    get("history", { customer, n: PRODUCTS_FOR_PICTURE }),
    readList(context, "recommend", listOptions),
    route.why !== undefined && get("explain", { ...listOptions, product: route.why, paths: 2 }),
  ]);
  rememberAddress(view.node.id, customer);
  let { graph } = view;
  if (!graph.sample) graph = { ...graph, ...(await customerGraph(context, view.node, recent, list.items)) };
  if (explanation) graph = explanationGraph(graph, explanation, view.node);
  const highlighted = graph.highlight?.keys ?? [];
  return {
    ...view,
    title: displayName(view.node), // which is the address from now on, if the link had one
    graph,
    panel: [
      columns(listSection(context, list), historySection(route, history, highlighted, shop.timezone)),
      explanation && explanationPanel(route, explanation),
    ],
  };
}

/** The customer with their K latest products and the list that is shown. Further hops start from those products. */
async function customerGraph(context, customer, history, items) {
  const { route } = context;
  const productKey = (row) => keyOf(productOf(row));
  const idsOf = (rows) => [...new Set(rows.map((row) => row.product_id))];
  const listed = route.hide.includes("RECOMMENDED") ? [] : items;
  const interactions = history.newest.filter(({ relation }) => !route.hide.includes(relation));
  const latest = idsOf(interactions).slice(0, kOf(route));
  const drawn = interactions.filter((row) => [...latest, ...idsOf(listed)].includes(row.product_id));
  const newToThem = listed.filter((item) => !idsOf(drawn).includes(item.product_id));
  const [further, links] = await Promise.all([
    readNeighbourhood(context, "Product", latest, (route.hops ?? DEFAULT_HOPS) - 1),
    listSubgraph(context, newToThem, drawn.map(productKey)),
  ]);

  const source = keyOf(customer);
  const edgeTo = (row, properties) => ({ source, target: productKey(row), ...properties });
  const degree = history.total - (history.newest.length - interactions.length);
  const own = {
    nodes: [customer, ...[...listed, ...drawn].map(productOf)],
    edges: [
      ...drawn.map(({ relation, count, last, ...row }) => edgeTo(row, { relation, count, last })),
      ...listed.map(({ rank, score, reason, ...row }) => edgeTo(row, { relation: "RECOMMENDED", rank, score, reason })),
    ],
    sampled: degree > drawn.length ? { [source]: degree } : {},
  };
  return {
    subgraph: union(own, further, links),
    ranks: ranksOf(listed),
    defaultHops: DEFAULT_HOPS,
    // The stored list may be longer than the one that is shown, or differ from it.
    omits: (edge) => edge.source === source && edge.relation === "RECOMMENDED",
  };
}

/** The customer's list, with the switches that choose which one it is. A row links to its explanation. */
function listSection({ route, shop }, list) {
  const isLive = Boolean(route.live || route.new);
  const onchange = ({ target }) => updateRoute({ new: target.checked || null, why: null });
  const newOnly = el("input", { type: "checkbox", checked: Boolean(route.new), onchange, "data-key": "new" });
  const linkOf = ({ product_id: id }) => ({
    href: link({ ...route, draw: null, why: id === route.why ? null : id }),
    "aria-current": id === route.why,
    "data-key": "recommendation",
  });
  const tools = shop.published && [
    tabs(
      ["Stored", link({ ...route, live: null, new: null, why: null }), !isLive],
      ["Live", link({ ...route, live: true, why: null }), isLive],
    ),
    el("label", {}, newOnly, "new to them"),
    el("small", {}, listOrigin(list, isLive, shop)),
  ];
  return section("Recommended", { tools, state: [isLive, route.new] }, rankedList(list, { linkOf }));
}

function listOrigin({ stored }, isLive, shop) {
  if (isLive) return "Computed now, from all their events.";
  if (stored === false) return "No stored list covers them, so it was computed now.";
  return `Published ${ago(shop.published)}, so it misses any newer events.`;
}
