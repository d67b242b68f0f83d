// The stage: the canvas with its controls, its legend and the card of the selected node.
//
// A view describes what to draw as a graph with these fields. graph/expansion.js adds `base` and `expansions`.
//
//   subgraph, starts          the nodes and edges, and the keys of the nodes to draw large
//   ranks                     by key, the places of the products that are in the list beside the picture
//   isExpandable, defaultHops whether the user may choose what it holds, and how deep it is until they do
//   omits                     a test for edges that an expansion must not add
//   canSample, sample         whether NACF's sample is on offer, and the API's answer if this is that sample
//   highlight                 an explanation's `edges`, and its nodes' `keys`, the reason's first, and in `columns`

import { hideError, showError } from "../alert.js";
import { SLOW_MESSAGE, createClient } from "../api.js";
import { byId, el, fill, preservingFocus } from "../dom.js";
import { counted, number } from "../format.js";
import { cartLink, currentRoute, link, linkTo, subjectOf, updateRoute } from "../router.js";
import { nodeSummary } from "../views/components.js";
import { Canvas } from "./canvas.js";
import { closeMenusOnDismissal, controls } from "./controls.js";
import { MAX_EDGES_PER_NODE, canExpand } from "./expansion.js";
import { saveGraphml } from "./graphml.js";
import { legend, swatch } from "./style.js";
import { displayName, keyOf } from "./subgraph.js";

const NARROW_WINDOW = matchMedia("(max-width: 900px)"); // as in page.css
const NARROW_Y_STRETCH = 2;

/** Identifies a picture, within which the user's zoom and selection last. */
const pictureOf = (route) => link({ subject: subjectOf(route), why: route.why, isSample: route.draw !== undefined });

export class Stage {
  #canvas;
  #shown = null; // {graph, route, relations}

  constructor() {
    this.#canvas = new Canvas(byId("graph"), {
      onSelect: () => this.#showSelection(),
      onExpand: (key) => this.#expand(key).catch(showError),
    });
    byId("fit").onclick = () => this.#canvas.fit();
    byId("jump").onclick = () => byId("stage").scrollIntoView();
    byId("export").onclick = () => this.#save().catch(showError);
    // In a narrow window the picture is part of a long page, so gestures scroll the page until the user asks.
    const captureGestures = (captures) => {
      this.#canvas.capturesGestures = captures;
      byId("gestures").setAttribute("aria-pressed", captures);
    };
    byId("gestures").onclick = ({ target }) => captureGestures(target.getAttribute("aria-pressed") !== "true");
    NARROW_WINDOW.onchange = () => captureGestures(!NARROW_WINDOW.matches);
    NARROW_WINDOW.onchange();
    closeMenusOnDismissal();
  }

  /** Draws a view's graph, or hides the stage if it has none. */
  show(graph, route, relations) {
    const isEmpty = !graph?.subgraph.nodes.length;
    if (!this.#shown || pictureOf(route) !== pictureOf(this.#shown.route)) this.#canvas.reset();
    byId("stage").hidden = isEmpty;
    this.#shown = isEmpty ? null : { graph, route, relations };
    if (isEmpty) return;
    fill(byId("controls"), controls(graph, route, relations));
    fill(byId("legend"), legend(graph));
    this.#canvas.show(graph, NARROW_WINDOW.matches ? NARROW_Y_STRETCH : 1);
  }

  /** Adds a step to the route, unless the node has no more neighbours to show. */
  async #expand(key) {
    const { graph, route, relations } = this.#shown;
    if (!graph.isExpandable) return;
    let wasSlow = false;
    const onSlow = () => {
      wasSlow = true;
      showError(new Error(SLOW_MESSAGE));
    };
    const hasMore = await canExpand({ route, relations, get: createClient({ onSlow }).get }, graph, key);
    if (wasSlow) hideError();
    if (pictureOf(currentRoute()) !== pictureOf(route)) return;
    if (hasMore) updateRoute({ open: [...currentRoute().open, key] });
    else if (this.#canvas.selected === key) {
      const isCapped = graph.subgraph.sampled[key] > MAX_EDGES_PER_NODE;
      this.#showSelection(
        isCapped ? `A picture holds ${MAX_EDGES_PER_NODE} of its edges.` : "It has no more neighbours.",
      );
    }
  }

  #save() {
    const { graph, route } = this.#shown;
    return saveGraphml(graph.subgraph, `cartgraph-${(route.view ?? "overview").toLowerCase()}.graphml`);
  }

  #showSelection(remark) {
    if (!this.#shown) return;
    const { graph, route } = this.#shown;
    const node = graph.subgraph.nodes.find((other) => keyOf(other) === this.#canvas.selected);
    preservingFocus(() => fill(byId("card"), node && card(node, graph, route, remark)));
    fill(byId("notice"), notice(graph, this.#canvas.selected));
  }
}

/** The selected node, with what can be done with it. */
function card(node, graph, route, remark) {
  const key = keyOf(node);
  const action = (text, href) => el("a.button", { href, "data-key": "card" }, text);
  const isExpanded = graph.expansions.some((step) => step.key === key);
  return [
    swatch(node.kind),
    el(
      "div",
      {},
      el("strong", {}, displayName(node)),
      el("small", {}, nodeSummary(node)),
      remark && el("small", {}, remark),
    ),
    action("Open", linkTo(node)),
    isExpanded && action("Collapse", link({ ...route, open: route.open.filter((other) => other !== key) })),
    node.kind === "Product" && action("Add to cart", cartLink({ add: node.id })),
  ];
}

/** The picture's size, and what it leaves out. */
function notice({ subgraph, highlight }, selected) {
  const { nodes, edges, sampled, full } = subgraph;
  const key = selected in sampled ? selected : Object.keys(sampled)[0];
  const ringed = !highlight && nodes.find((node) => keyOf(node) === key);
  return [
    `${counted(nodes.length, "node")}, ${counted(edges.length, "edge")}.`,
    full && " That is the most that one picture holds; there are more.",
    ringed && ` Click a ringed node for more: ${displayName(ringed)} has ${number(sampled[key])} edges.`,
  ];
}
