// The drawing's colours and shapes. neo4j.grass gives Neo4j Browser the same colours.

import { el, words } from "./dom.js";

// Shapes differ too, for those who cannot tell the colours apart.
export const KINDS = {
  Customer: { colour: "#e8590c", shape: "ellipse" },
  Product: { colour: "#2f6fed", shape: "round-rectangle" },
  Category: { colour: "#12a37f", shape: "hexagon" },
  Brand: { colour: "#9b51e0", shape: "diamond" },
  Tag: { colour: "#d9a406", shape: "triangle" },
  PriceRange: { colour: "#0e9bb8", shape: "pentagon" },
  Segment: { colour: "#d6409f", shape: "octagon" },
  Entity: { colour: "#64748b", shape: "vee" },
};

const FAMILIES = {
  bought: { colour: "#e8590c", line: "solid", of: ["BOUGHT"] },
  "viewed or carted": { colour: "#f3b48c", line: "solid", of: ["VIEWED", "CARTED"] },
  returned: { colour: "#b42318", line: "dotted", of: ["RETURNED"] },
  recommended: { colour: "#2f6fed", line: "dashed", of: ["RECOMMENDED"] },
  related: {
    colour: "#93b2f3",
    line: "dashed",
    of: ["SIMILAR_TO", "BOUGHT_WITH", "VIEWED_WITH", "ASSOCIATED_WITH", "BEST_SELLER", "TRENDING"],
  },
  fact: { colour: "#b6c0cf", line: "solid", of: [] },
};

const familyOf = (relation) => Object.keys(FAMILIES).find((name) => FAMILIES[name].of.includes(relation)) ?? "fact";

export const lookOf = (relation) => FAMILIES[familyOf(relation)];

export const swatch = (kind) => el(`span.swatch.${KINDS[kind].shape}`, { style: { background: KINDS[kind].colour } });

export function legend(picture) {
  const kinds = Object.keys(KINDS).filter((kind) => picture.nodes.some((node) => node.kind === kind));
  const families = Object.entries(FAMILIES).filter(([name]) =>
    picture.edges.some((edge) => familyOf(edge.relation) === name),
  );
  return [
    kinds.map((kind) => el("li", {}, swatch(kind), words(kind))),
    families.map(([name, { colour, line }]) =>
      el("li", {}, el("span.line", { style: { borderTop: `2px ${line} ${colour}` } }), name),
    ),
  ];
}

const FONT = {
  "font-family": getComputedStyle(document.body).fontFamily.replaceAll('"', ""),
  "min-zoomed-font-size": 5,
};
const BACKED = { "text-background-color": "#fff", "text-background-opacity": 0.85, "text-background-padding": 1 };

export const STYLE = [
  {
    selector: "node",
    style: {
      ...FONT,
      ...BACKED,
      "background-color": "data(colour)",
      shape: "data(shape)",
      width: 20,
      height: 20,
      label: "data(label)",
      color: "#1e293b",
      "font-size": 12,
      "text-valign": "bottom",
      "text-margin-y": 4,
      "text-wrap": "wrap",
      "text-max-width": 112,
    },
  },
  {
    selector: "node.sampled",
    style: { "outline-width": 1.5, "outline-offset": 4, "outline-color": "data(colour)", "outline-style": "dotted" },
  },
  {
    selector: "node.start",
    style: { width: 34, height: 34, "font-size": 13, "font-weight": "bold", "text-max-width": 130 },
  },
  {
    selector: "node.chosen",
    style: { "underlay-color": "data(colour)", "underlay-opacity": 0.25, "underlay-padding": 9 },
  },
  {
    selector: "edge",
    style: {
      ...FONT,
      ...BACKED,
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
  { selector: "edge.near, edge.lit", style: { label: "data(label)", width: 1.8, "z-index": 2 } },
  { selector: "edge.lit", style: { "control-point-step-size": 34 } },
  {
    selector: "edge[attention > 0]",
    style: { width: "mapData(attention, 0, 0.4, 2, 11)", "arrow-scale": 0.5, "font-weight": "bold", color: "#1e293b" },
  },
  { selector: "node.lit", style: { "text-max-width": 170 } },
  { selector: ".faded", style: { opacity: 0.05, "text-opacity": 0, events: "no" } },
];
