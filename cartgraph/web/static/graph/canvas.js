// Draws a graph with cytoscape, and handles the mouse, touch and keyboard on it.

import { percent, words } from "../format.js";
import cytoscape from "../vendor/cytoscape.js";
import { scaleEdgeLabels, updateLabels } from "./labels.js";
import { layOut } from "./layout.js";
import { NODE_STYLES, STYLESHEET, edgeStyleOf } from "./style.js";
import { displayName, edgeKey, keyOf } from "./subgraph.js";

const LONGEST_LABEL = 36;
const LONGEST_WORD = 14; // a label wraps only at spaces
const FIT_MARGIN = { side: 68, top: 26, bottom: 62 }; // pixels around the nodes' centres, for their labels
const LARGEST_FIT_ZOOM = 1.15;
const STEP_KEYS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const ZOOM_KEYS = { "+": 1.25, "=": 1.25, "-": 0.8 };

/** The picture fits the canvas until the user pans or zooms. After that, only `fit` and `reset` move the viewport. */
export class Canvas {
  selected = null; // a node's key
  #cy;
  #onSelect;
  #order = []; // the keys of the nodes that can be selected, the most important first
  #followsFit = true;
  #dragged = new Map(); // the positions that the user gave to nodes

  /** `onSelect` is called when `selected` is set, and `onExpand` with the key of a node that the user clicks. */
  constructor(container, { onSelect, onExpand }) {
    this.#onSelect = onSelect;
    const options = { minZoom: 0.05, maxZoom: 3, autounselectify: true, boxSelectionEnabled: false };
    const cy = (this.#cy = cytoscape({ container, style: STYLESHEET, ...options }));
    cy.on("tap", ({ target }) => {
      this.select(target !== cy && target.isNode() ? target.id() : null);
      if (this.selected) onExpand(this.selected);
    });
    cy.on("mouseover mouseout", "*", ({ target, type }) => {
      target.toggleClass("hovered", type === "mouseover");
      if (target.isEdge()) scaleEdgeLabels(target);
    });
    cy.on("dragfree", "node", ({ target }) => {
      this.#dragged.set(target.id(), { ...target.position() });
      this.#updateLabels();
    });
    cy.on("viewport", () => (this.#followsFit = false));
    cy.on("resize", () => this.#followsFit && this.fit());
    cy.on(
      "zoom",
      oncePerFrame(() => this.#updateLabels()),
    );
    container.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in STEP_KEYS) this.#step(STEP_KEYS[event.key]);
      else if (event.key in ZOOM_KEYS) this.#zoomBy(ZOOM_KEYS[event.key]);
      else if (event.key === "Enter" && this.selected) onExpand(this.selected);
      else if (event.key === "Escape") this.select(null);
      else return;
      event.preventDefault();
    });
  }

  /** Whether dragging and the wheel move the picture. When they do not, they scroll the page. */
  set capturesGestures(captures) {
    this.#cy.userPanningEnabled(captures).userZoomingEnabled(captures).autoungrabify(!captures);
  }

  /** Forgets how the user moved the picture, before one of something else is shown. */
  reset() {
    this.selected = null;
    this.#followsFit = true;
    this.#dragged.clear();
  }

  /** `yStretch` makes the layout taller, for a window that is taller than it is wide. */
  show(graph, yStretch) {
    const { subgraph, starts, ranks, highlight } = graph;
    const cy = this.#cy;
    const laidOut = [...layOut(graph)].map(([key, { x, y }]) => [key, { x, y: y * yStretch }]);
    const positions = new Map([...laidOut, ...this.#dragged]);
    cy.elements().remove();
    cy.add(subgraph.nodes.map((node) => nodeElement(node, positions.get(keyOf(node)), ranks?.get(keyOf(node)))));
    cy.add(subgraph.edges.map(edgeElement));
    this.#elements(starts).addClass("start");
    this.#order = highlight?.keys ?? byImportance(graph);
    if (highlight) {
      cy.elements().addClass("faded");
      this.#elements([...this.#order, ...highlight.edges.map(edgeKey)])
        .removeClass("faded")
        .addClass("lit");
    } else this.#elements(Object.keys(subgraph.sampled)).addClass("sampled");
    cy.resize(); // a longer heading moves the canvas. This also fits the picture, unless the user has moved it
    this.select(this.#order.includes(this.selected) ? this.selected : null);
  }

  fit() {
    const [cy, points] = [this.#cy, this.#elements(this.#order).map((node) => node.position())];
    const [width, height] = [cy.width() - 2 * FIT_MARGIN.side, cy.height() - FIT_MARGIN.top - FIT_MARGIN.bottom];
    if (points.length && width > 0 && height > 0) {
      const [x, y] = [extentOf(points, "x"), extentOf(points, "y")];
      const zoom = Math.min(width / x.length, height / y.length, LARGEST_FIT_ZOOM);
      const pan = { x: cy.width() / 2 - zoom * x.middle, y: FIT_MARGIN.top + height / 2 - zoom * y.middle };
      cy.viewport({ zoom, pan });
    }
    this.#followsFit = true;
  }

  select(key) {
    this.selected = key;
    this.#cy.elements(".selected, .near").removeClass("selected near");
    if (key) this.#cy.$id(key).addClass("selected").connectedEdges().addClass("near");
    this.#updateLabels();
    this.#onSelect();
  }

  #elements(ids) {
    return ids.reduce((found, id) => found.merge(this.#cy.$id(id)), this.#cy.collection());
  }

  #updateLabels() {
    const keys = new Set([this.selected, ...this.#order].filter(Boolean));
    const nodes = [...keys].map((key) => this.#cy.$id(key));
    updateLabels(this.#cy, nodes);
  }

  /** Selects the next or the previous node, and brings it into view. */
  #step(by) {
    if (!this.#order.length) return;
    const index = this.selected ? this.#order.indexOf(this.selected) + by : 0;
    this.select(this.#order.at(index % this.#order.length));
    const node = this.#cy.$id(this.selected);
    const [{ x, y }, { x1, x2, y1, y2 }] = [node.position(), this.#cy.extent()];
    if (x < x1 || x > x2 || y < y1 || y > y2) this.#cy.center(node);
  }

  #zoomBy(factor) {
    const cy = this.#cy;
    cy.zoom({ level: factor * cy.zoom(), renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
  }
}

/** A graph's keys: the starts, the latest expansions, the list's products, and then the rest with customers last. */
function byImportance({ subgraph, starts, expansions, ranks = new Map() }) {
  const expanded = expansions.flatMap(({ key, added }) => [...added, key]).reverse();
  const rest = subgraph.nodes.toSorted((a, b) => (a.kind === "Customer") - (b.kind === "Customer")).map(keyOf);
  return [...new Set([...starts, ...expanded, ...ranks.keys(), ...rest])].filter((key) => rest.includes(key));
}

/** A node for cytoscape. `rank` is a product's place in the list beside the picture, if it has one. */
function nodeElement(node, position, rank) {
  const parts = `${rank ? `${rank}. ` : ""}${displayName(node)}`.split(" ");
  const label = truncated(parts.map((word) => truncated(word, LONGEST_WORD)).join(" "), LONGEST_LABEL);
  const data = { id: keyOf(node), label, ...NODE_STYLES[node.kind] };
  return { data, position: { ...position }, classes: rank ? "ranked" : "" };
}

function truncated(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}

function edgeElement(edge) {
  const { source, target, attention = 0 } = edge;
  const { colour, line } = edgeStyleOf(edge.relation);
  const detail = attention ? ` ${percent(attention)}` : edge.count > 1 ? ` ×${edge.count}` : "";
  return { data: { id: edgeKey(edge), source, target, colour, line, attention, label: words(edge.relation) + detail } };
}

function extentOf(points, axis) {
  const values = points.map((point) => point[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return { length: high - low, middle: (low + high) / 2 };
}

/** Wraps a function so that any number of calls within one animation frame run it once. */
function oncePerFrame(callback) {
  let request = 0;
  return () => {
    cancelAnimationFrame(request);
    request = requestAnimationFrame(callback);
  };
}
