// Why a product is on a customer's list, as highlighted paths in the picture and as a panel.

import { el } from "../dom.js";
import { dotted, words } from "../format.js";
import { displayName, keyOf, productOf, union } from "../graph/subgraph.js";
import { link } from "../router.js";
import { bars, section } from "./components.js";

const RELATION_OF_EVENT = { view: "VIEWED", cart: "CARTED", purchase: "BOUGHT" };
const ATTENTION_SHOWN = 5;
const SIGNALS_SHOWN = 6;

const nodeOfStep = ({ label, id, name }) => ({ kind: label, id, name });
const keyOfStep = (end) => keyOf(nodeOfStep(end));

/** Adds an explanation's paths and attention weights to a customer's graph, and highlights them. */
export function explanationGraph(graph, explanation, customer) {
  const ends = [customer, productOf(explanation)];
  const steps = explanation.paths.flatMap(({ path }) => path.steps);
  const attention = explanation.attention.slice(0, ATTENTION_SHOWN);
  const highlighted = union({
    nodes: [
      ...ends,
      ...steps.flatMap((step) => [step.subject, step.object]).map(nodeOfStep),
      ...attention.map(productOf),
    ],
    edges: [
      ...steps.map((step) => ({
        source: keyOfStep(step.subject),
        relation: step.predicate,
        target: keyOfStep(step.object),
      })),
      ...attention.map((one) => ({
        source: keyOf(customer),
        relation: RELATION_OF_EVENT[one.event],
        target: keyOf(productOf(one)),
        attention: one.weight,
      })),
    ],
  });
  return {
    ...graph,
    subgraph: union(graph.subgraph, highlighted),
    starts: ends.map(keyOf),
    isExpandable: false,
    highlight: {
      keys: highlighted.nodes.map(keyOf),
      columns: columnsOf(highlighted.nodes, explanation.paths),
      edges: highlighted.edges,
    },
  };
}

/** The keys of the customer, their products, the shared attributes and the explained product, in that order. */
function columnsOf([customer, product, ...between], paths) {
  // Products on longer paths go lower, near the attributes that those paths pass through.
  const longestPathThrough = (key) =>
    Math.max(0, ...paths.map(({ path: { steps } }) => (keyOfStep(steps[0].object) === key ? steps.length : 0)));
  const products = between.filter((node) => node.kind === "Product").map(keyOf);
  const attributes = between.filter((node) => node.kind !== "Product").map(keyOf);
  products.sort((a, b) => longestPathThrough(a) - longestPathThrough(b));
  return [[keyOf(customer)], products, attributes, [keyOf(product)]].filter((keys) => keys.length);
}

export function explanationPanel(route, explanation) {
  const { reason, rank, paths, shares } = explanation;
  const part = (title, rows, body) => rows.length > 0 && el("div", {}, el("h3", {}, title), body(rows));
  const attention = explanation.attention
    .slice(0, ATTENTION_SHOWN)
    .map((one) => [`${displayName(productOf(one))} (${words(RELATION_OF_EVENT[one.event])})`, one.weight]);
  const standing = dotted(
    rank ? `rank ${rank}` : "not on this list",
    `score ${explanation.score.toFixed(2)} from ${explanation.model}`,
  );
  const pathList = (rows) =>
    el(
      "ul.paths",
      {},
      rows.map(({ path }) => el("li", {}, pathText(path.steps))),
    );
  const panel = section(
    `Why ${displayName(productOf(explanation))}`,
    { note: el("a", { href: link({ ...route, why: null }), "data-next": "recommendation" }, "close"), reveal: true },
    el("p.reason", {}, reason, el("small", {}, standing)),
    part("How it is linked to them", paths, pathList),
    part("What the score is made of", Object.entries(shares).slice(0, SIGNALS_SHOWN), bars),
    part("Which of their events count most", attention, bars),
  );
  panel.classList.add("why");
  return panel;
}

/** A path from the customer, in words. A later step may be walked against its direction. */
function pathText(steps) {
  let current = steps[0].subject;
  return steps.map(({ subject, predicate, object }) => {
    const isForwards = keyOfStep(subject) === keyOfStep(current);
    current = isForwards ? object : subject;
    const arrow = isForwards ? ` ${words(predicate)} → ` : ` ← ${words(predicate)} `;
    return [el("em", {}, arrow), displayName(nodeOfStep(current))];
  });
}
