// The picture on the canvas, by mouse and by keyboard.

import { percent, words } from "./dom.js";
import { inColumns, spread } from "./layout.js";
import { KINDS, STYLE, lookOf } from "./look.js";
import { edgeKey, keyOf, nameOf } from "./picture.js";
import cytoscape from "./vendor/cytoscape.js";

const LONGEST_LABEL = 36;
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const ZOOMS = { "+": 1.25, "=": 1.25, "-": 0.8 };

export class Drawing {
  #cy;
  #onChoose;
  #order = [];
  #chosen = null;
  #lit = false;

  /** `onChoose` gets the key of the node in hand, or null, and `onExpand` that of one to expand. */
  constructor(container, { onChoose, onExpand }) {
    this.#onChoose = onChoose;
    const cy = (this.#cy = cytoscape({ container, style: STYLE, minZoom: 0.1, maxZoom: 3, autounselectify: true }));
    cy.on("tap", ({ target }) => {
      const key = target !== cy && target.isNode() ? target.id() : null;
      this.choose(key);
      if (key) onExpand(key);
    });
    cy.on("mouseover mouseout", "edge", ({ target, type }) => target.toggleClass("near", type === "mouseover"));
    cy.on("resize", () => this.fit());
    container.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in STEPS) this.#step(STEPS[event.key]);
      else if (event.key in ZOOMS) this.#zoom(cy.zoom() * ZOOMS[event.key]);
      else if (event.key === "Enter" && this.#chosen) onExpand(this.#chosen);
      else if (event.key === "Escape") this.choose(null);
      else return;
      event.preventDefault();
    });
  }

  clear() {
    this.#cy.elements().remove();
    this.#chosen = null;
  }

  /** `starts` are the keys to draw large. `lit` has the `edges` to light up, and their nodes' keys in `columns`. */
  show(picture, starts, lit) {
    const cy = this.#cy;
    cy.resize(); // a longer heading moves the canvas, and cytoscape would place clicks by where it was
    const wanted = [...picture.nodes.map(nodeElement), ...picture.edges.map(edgeElement)];
    const ids = new Set(wanted.map(({ data }) => data.id));
    const gone = cy
      .elements()
      .filter((element) => !ids.has(element.id()))
      .remove();
    const added = cy.add(wanted.filter(({ data }) => cy.$id(data.id).empty())).nodes();
    for (const { data } of wanted) cy.$id(data.id).data(data).classes([]);
    for (const key of starts) cy.$id(key).addClass("start");
    for (const key of Object.keys(picture.sampled)) cy.$id(key).addClass("sampled");
    if (ids.size && (added.length || gone.length || this.#lit)) spread(cy, added);
    this.#lit = Boolean(lit);
    this.#order = lit ? lit.columns.flat() : picture.nodes.map(keyOf);
    if (lit) {
      cy.elements().addClass("faded");
      for (const id of [...this.#order, ...lit.edges.map(edgeKey)]) cy.$id(id).removeClass("faded").addClass("lit");
      inColumns(cy, lit.columns);
    }
    this.fit();
    this.choose(this.#order.includes(this.#chosen) ? this.#chosen : null);
  }

  fit() {
    this.#cy.fit(this.#cy.elements().not(".faded"), 14);
    if (this.#cy.zoom() > 1.15) this.#zoom(1.15);
  }

  choose(key) {
    this.#chosen = key;
    this.#cy.elements().removeClass("chosen near");
    if (key) this.#cy.$id(key).addClass("chosen").connectedEdges().addClass("near");
    this.#onChoose(key);
  }

  #step(by) {
    if (!this.#order.length) return;
    const at = this.#chosen ? this.#order.indexOf(this.#chosen) + by : 0;
    this.choose(this.#order.at(at % this.#order.length));
    const node = this.#cy.$id(this.#chosen);
    const [{ x, y }, { x1, x2, y1, y2 }] = [node.position(), this.#cy.extent()];
    if (x < x1 || x > x2 || y < y1 || y > y2) this.#cy.center(node);
  }

  #zoom(level) {
    this.#cy.zoom({ level, renderedPosition: { x: this.#cy.width() / 2, y: this.#cy.height() / 2 } });
  }
}

function nodeElement(node) {
  const letters = [...nameOf(node)];
  const label = letters.slice(0, LONGEST_LABEL).join("") + (letters.length > LONGEST_LABEL ? "…" : "");
  return { data: { id: keyOf(node), label, ...KINDS[node.kind] } };
}

function edgeElement(edge) {
  const { source, target, attention = 0 } = edge;
  const { colour, line } = lookOf(edge.relation);
  const detail = attention ? ` ${percent(attention)}` : edge.count > 1 ? ` ×${edge.count}` : "";
  return { data: { id: edgeKey(edge), source, target, colour, line, attention, label: words(edge.relation) + detail } };
}
