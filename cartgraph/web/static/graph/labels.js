// Keeps labels legible at every zoom. They never shrink on the screen, and of two that would overlap, one is hidden.

import { FONT_FAMILY } from "./style.js";

const FONT_SIZE = { node: 12, edge: 11 };
const NODE_SIZE = { usual: 20, start: 32 };
const MAX_WIDTH = 112;
const DISTANT_ZOOM = 0.6; // below it, edges are shorter than their labels
const MOST_EDGE_LABELS = 12; // around the selected node
const SMALLEST_NODE_SCALE = 0.5;

const ruler = document.createElement("canvas").getContext("2d");

const textScaleOf = (cy) => 1 / Math.min(cy.zoom(), 1);

export const scaleEdgeLabels = (edges) => edges.style({ "font-size": FONT_SIZE.edge * textScaleOf(edges.cy()) });

/** Sizes the labels for the current zoom. `nodes` have the most important first. */
export function updateLabels(cy, nodes) {
  const textScale = textScaleOf(cy);
  const nodeScale = Math.max(1, SMALLEST_NODE_SCALE / cy.zoom());
  const taken = [];
  cy.batch(() => {
    const near = cy.edges(".near");
    cy.edges().toggleClass("distant", cy.zoom() < DISTANT_ZOOM);
    near.toggleClass("crowded", near.length > MOST_EDGE_LABELS);
    scaleEdgeLabels(cy.edges(".near, .lit"));
    for (const node of nodes) {
      const size = nodeScale * NODE_SIZE[node.hasClass("start") ? "start" : "usual"];
      const box = boxOf(node, size, textScale);
      // What the picture is about keeps its label even if it grazes another, unless the whole picture is tiny.
      const isEssential = cy.zoom() >= DISTANT_ZOOM && (node.hasClass("start") || node.hasClass("lit"));
      const fits = isEssential || !taken.some((other) => overlap(box, other));
      if (fits) taken.push(box);
      node.toggleClass("unlabelled", !fits).style({
        width: size,
        height: size,
        "font-size": FONT_SIZE.node * textScale,
        "text-max-width": MAX_WIDTH * textScale,
      });
    }
  });
}

/** The rectangle of a node and the label below it, in the graph's coordinates. */
function boxOf(node, size, textScale) {
  const { x, y } = node.position();
  const widths = lineWidths(node.data("label"), node.hasClass("start"));
  const [halfWidth, height] = [(textScale * Math.max(...widths)) / 2, textScale * FONT_SIZE.node * widths.length];
  return { left: x - halfWidth, right: x + halfWidth, top: y - size / 2, bottom: y + size / 2 + height };
}

/** Wraps a label at its spaces, as cytoscape does, and returns each line's width in pixels. */
function lineWidths(label, isBold) {
  ruler.font = `${isBold ? "bold " : ""}${FONT_SIZE.node}px ${FONT_FAMILY}`;
  const widths = [];
  for (const word of label.split(" ")) {
    const { width } = ruler.measureText(`${word} `);
    if (widths.at(-1) + width <= MAX_WIDTH) widths[widths.length - 1] += width;
    else widths.push(width);
  }
  return widths;
}

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
