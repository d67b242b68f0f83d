// Node positions. They depend on the graph alone, and not on the window or on earlier views, so everyone who opens
// a link sees the same layout.

import cytoscape from "../vendor/cytoscape.js";
import { keyOf, oneForEachPair } from "./subgraph.js";

const CELL = { x: 108, y: 74 }; // the room for a node and its label
const FRAME = { width: 660, height: 480 }; // the usual canvas, less its margins
const LARGEST_SPACING = 1.3; // in cells, between the nodes of a small graph
const COLUMN_STEP = { least: 56, most: 120 };

// The force layout is slow on a large graph, and most steps leave its input as it was.
let lastForceLayout = { input: null, points: [] };

/** Returns each node's position, by its key. An expansion adds nodes and never moves one. */
export function layOut({ base, expansions, highlight }) {
  const positions = forceLayout(base);
  for (const { key, added } of expansions) placeAround(positions, key, added);
  if (highlight) placeInColumns(positions, highlight.columns);
  return positions;
}

/** A force-directed layout (CoSE), stretched to fill a frame, with the first node at the origin. */
function forceLayout({ nodes, edges }) {
  const keys = nodes.map(keyOf);
  // One spring for each pair of nodes, or a product that was viewed, carted and bought would sit on its customer.
  const links = oneForEachPair(edges).map(({ source, target }) => ({ source, target }));
  const input = JSON.stringify([keys, links]);
  if (input !== lastForceLayout.input) {
    const [points, frame] = [simulateForces(keys, links), frameFor(keys.length)];
    stretch(points, "x", frame.width);
    stretch(points, "y", frame.height);
    separateOverlaps(points, frame);
    lastForceLayout = { input, points };
  }
  const { points } = lastForceLayout;
  return new Map(keys.map((key, i) => [key, { x: points[i].x - points[0].x, y: points[i].y - points[0].y }]));
}

function simulateForces(keys, links) {
  const elements = { nodes: keys.map((id) => ({ data: { id } })), edges: links.map((data) => ({ data: { ...data } })) };
  const cy = cytoscape({ headless: true, elements, layout: { name: "null" } });
  const boundingBox = { x1: 0, y1: 0, w: 2000, h: 2000 };
  cy.layout({ name: "breadthfirst", circle: true, roots: cy.nodes().first(), boundingBox, fit: false }).run();
  // CoSE moves nodes that coincide at random, and it magnifies the last digit of a sine, on which browsers differ.
  cy.nodes().positions((node, i) => ({
    x: Math.round(node.position("x")) + i / 512,
    y: Math.round(node.position("y")),
  }));
  const numIter = keys.length > 150 ? 150 : 800;
  cy.layout({ name: "cose", animate: false, fit: false, numIter, idealEdgeLength: 70, nodeRepulsion: 30000 }).run();
  const points = cy.nodes().map((node) => ({ ...node.position() }));
  cy.destroy();
  return points;
}

/** The size to fill: the usual frame, a smaller one for a few nodes, or a larger one with room for them all. */
function frameFor(count) {
  const needed = Math.sqrt((1.25 * count * CELL.x * CELL.y) / (FRAME.width * FRAME.height));
  const scale = Math.max(needed, Math.min(1, 2 * needed));
  return {
    width: FRAME.width * scale,
    height: FRAME.height * scale,
    spacing: Math.min(scale / needed, LARGEST_SPACING),
  };
}

function stretch(points, axis, length) {
  const values = points.map((point) => point[axis]);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  for (const point of points) point[axis] = high > low ? (length * (point[axis] - low)) / (high - low) : length / 2;
}

/** Pushes apart points that are less than `spacing` cells apart, and keeps them inside the frame. */
function separateOverlaps(points, { width, height, spacing }) {
  for (let round = 0; round < 120; round++) {
    points.forEach((a, i) => {
      for (let j = 0; j < i; j++) {
        const b = points[j];
        const [dx, dy] = [(a.x - b.x) / CELL.x || 0.01, (a.y - b.y) / CELL.y || 0.01];
        const distance = Math.sqrt(dx * dx + dy * dy);
        if (distance >= spacing) continue;
        const push = (spacing - distance) / distance / 2;
        a.x += dx * push * CELL.x;
        b.x -= dx * push * CELL.x;
        a.y += dy * push * CELL.y;
        b.y -= dy * push * CELL.y;
      }
      a.x = Math.min(Math.max(a.x, 0), width);
      a.y = Math.min(Math.max(a.y, 0), height);
    });
  }
}

/** Puts new nodes in the nearest free cells, on rings around the node that was expanded. */
function placeAround(positions, key, added) {
  const centre = positions.get(key);
  const isFree = (a) =>
    [...positions.values()].every((b) => Math.hypot((a.x - b.x) / CELL.x, (a.y - b.y) / CELL.y) > 0.95);
  const waiting = [...added];
  for (let radius = 1; waiting.length; radius += 0.5) {
    for (let angle = 0; angle < 2 * Math.PI && waiting.length; angle += 0.35 / radius) {
      const x = centre.x + Math.round(radius * CELL.x * Math.cos(angle));
      const y = centre.y + Math.round(radius * CELL.y * Math.sin(angle));
      if (isFree({ x, y })) positions.set(waiting.shift(), { x, y });
    }
  }
}

/** Puts an explanation's nodes in columns, so that its paths read from left to right. */
function placeInColumns(positions, columns) {
  const last = columns.length - 1;
  const rows = Math.max(...columns.map((keys) => keys.length));
  const step = Math.min(Math.max(FRAME.height / rows, COLUMN_STEP.least), COLUMN_STEP.most);
  columns.forEach((keys, column) => {
    // The third of four columns holds shared attributes. It sits low, out of the way of the shorter paths.
    const top = last === 3 && column === 2 ? rows / 2 + 1 - keys.length : (1 - keys.length) / 2;
    // Nothing may sit on the line between the two ends, where the customer's own edge to the product runs.
    const shift = column > 0 && column < last && Number.isInteger(top) ? 0.5 : 0;
    const x = FRAME.width * (column / last - 0.5);
    keys.forEach((key, row) => positions.set(key, { x, y: step * (top + shift + row) }));
  });
}
