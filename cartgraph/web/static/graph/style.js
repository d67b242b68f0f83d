// The picture's colours and shapes. neo4j.grass gives Neo4j Browser the same colours.

import { el } from "../dom.js";
import { words } from "../format.js";

// Shapes differ too, for those who cannot tell the colours apart.
export const NODE_STYLES = {
  Customer: { colour: "#e8590c", shape: "ellipse" },
  Product: { colour: "#2f6fed", shape: "round-rectangle" },
  Category: { colour: "#12a37f", shape: "hexagon" },
  Brand: { colour: "#9b51e0", shape: "diamond" },
  Tag: { colour: "#d9a406", shape: "triangle" },
  PriceRange: { colour: "#0e9bb8", shape: "pentagon" },
  Segment: { colour: "#d6409f", shape: "octagon" },
  Entity: { colour: "#64748b", shape: "vee" },
};

const EDGE_STYLES = {
  bought: { colour: "#e8590c", line: "solid", types: ["BOUGHT"] },
  "viewed or carted": { colour: "#f3b48c", line: "solid", types: ["VIEWED", "CARTED"] },
  returned: { colour: "#b42318", line: "dotted", types: ["RETURNED"] },
  recommended: { colour: "#2f6fed", line: "dashed", types: ["RECOMMENDED"] },
  related: {
    colour: "#93b2f3",
    line: "dashed",
    types: ["SIMILAR_TO", "BOUGHT_WITH", "VIEWED_WITH", "ASSOCIATED_WITH", "BEST_SELLER", "TRENDING"],
  },
  fact: { colour: "#b6c0cf", line: "solid", types: [] },
};

const edgeGroupOf = (relation) =>
  Object.keys(EDGE_STYLES).find((name) => EDGE_STYLES[name].types.includes(relation)) ?? "fact";

export const edgeStyleOf = (relation) => EDGE_STYLES[edgeGroupOf(relation)];

/** A small mark in the colour and shape of a kind of node. */
export const swatch = (kind) =>
  el(`span.swatch.${NODE_STYLES[kind].shape}`, { style: { background: NODE_STYLES[kind].colour } });

/** The items of the legend, for the kinds of node and edge that a graph has. */
export function legend({ subgraph, ranks }) {
  const kinds = Object.keys(NODE_STYLES).filter((kind) => subgraph.nodes.some((node) => node.kind === kind));
  const edgeGroups = Object.entries(EDGE_STYLES).filter(([name]) =>
    subgraph.edges.some((edge) => edgeGroupOf(edge.relation) === name),
  );
  return [
    kinds.map((kind) => el("li", {}, swatch(kind), words(kind))),
    ranks?.size > 0 && el("li", {}, el("span.swatch.round-rectangle.ranked"), "in the list"),
    edgeGroups.map(([name, { colour, line }]) =>
      el("li", {}, el("span.line", { style: { borderTop: `2px ${line} ${colour}` } }), name),
    ),
  ];
}

export const FONT_FAMILY = getComputedStyle(document.body).fontFamily;

const TEXT = {
  "font-family": FONT_FAMILY.replaceAll('"', ""),
  "text-background-color": "#fff",
  "text-background-opacity": 0.85,
  "text-background-padding": 1,
};

// labels.js sets the sizes, which depend on the zoom.
export const STYLESHEET = [
  {
    selector: "node",
    style: {
      ...TEXT,
      "background-color": "data(colour)",
      shape: "data(shape)",
      width: 20,
      height: 20,
      "z-index": 1,
      label: "data(label)",
      color: "#1e293b",
      "text-valign": "bottom",
      "text-margin-y": 4,
      "text-wrap": "wrap",
    },
  },
  { selector: "node.ranked", style: { "background-color": "#fff", "border-width": 3, "border-color": "data(colour)" } },
  { selector: "node.unlabelled", style: { label: "", "z-index": 0 } },
  { selector: "node.hovered", style: { label: "data(label)", "z-index": 2, "text-background-opacity": 1 } },
  {
    selector: "node.sampled",
    style: { "outline-width": 1.5, "outline-offset": 4, "outline-color": "data(colour)", "outline-style": "dotted" },
  },
  {
    selector: "node.start",
    style: { "font-weight": "bold" },
  },
  {
    selector: "node.selected",
    style: { "underlay-color": "data(colour)", "underlay-opacity": 0.25, "underlay-padding": 9 },
  },
  {
    selector: "edge",
    style: {
      ...TEXT,
      width: 1.3,
      "line-color": "data(colour)",
      "line-style": "data(line)",
      "curve-style": "bezier",
      "control-point-step-size": 18,
      "target-arrow-shape": "triangle",
      "target-arrow-color": "data(colour)",
      "arrow-scale": 0.7,
      color: "#475569",
      "font-size": 11,
      "text-rotation": "autorotate",
    },
  },
  { selector: "edge.near, edge.lit, edge.hovered", style: { label: "data(label)", width: 1.8, "z-index": 2 } },
  { selector: "edge.distant", style: { width: 2.6 } },
  { selector: "edge.distant, edge.crowded", style: { label: "" } },
  { selector: "edge.hovered", style: { label: "data(label)" } },
  { selector: "edge.lit", style: { "control-point-step-size": 34 } },
  {
    selector: "edge[attention > 0]",
    style: { width: "mapData(attention, 0, 0.4, 2, 11)", "arrow-scale": 0.5, "font-weight": "bold", color: "#1e293b" },
  },
  { selector: ".faded", style: { opacity: 0.05, label: "", events: "no" } },
];
