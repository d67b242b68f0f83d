// An explanation, as what to light up in the picture and as words.

import { el, listed, words } from "../dom.js";
import { EMPTY, keyOf, merged, nameOf, productOf } from "../picture.js";
import { here, link } from "../place.js";
import { bars, section } from "./parts.js";

const RELATIONS = { view: "VIEWED", cart: "CARTED", purchase: "BOUGHT" };
const MOST_ATTENDED = 5;
const MOST_SIGNALS = 6;

const vertex = ({ label, id, name }) => ({ kind: label, id, name });

export function explained(explanation, customer) {
  const product = productOf(explanation);
  const steps = explanation.paths.flatMap((link) => link.path.steps);
  const attended = explanation.attention.slice(0, MOST_ATTENDED);
  const picture = merged({
    ...EMPTY,
    nodes: [
      customer,
      product,
      ...steps.flatMap((step) => [step.subject, step.object]).map(vertex),
      ...attended.map(productOf),
    ],
    edges: [
      ...steps.map((step) => ({
        source: keyOf(vertex(step.subject)),
        relation: step.predicate,
        target: keyOf(vertex(step.object)),
      })),
      ...attended.map((one) => ({
        source: keyOf(customer),
        relation: RELATIONS[one.event],
        target: keyOf(productOf(one)),
        attention: one.weight,
      })),
    ],
  });
  const [starts, between] = [picture.nodes.slice(0, 2).map(keyOf), picture.nodes.slice(2)];
  // From the top: only attended to, tied to the product, and tied through an attribute, which is drawn at the foot.
  const depth = (key) =>
    Math.max(
      0,
      ...explanation.paths
        .filter(({ path }) => keyOf(vertex(path.steps[0].object)) === key)
        .map(({ path }) => path.steps.length),
    );
  const touched = between
    .filter((node) => node.kind === "Product")
    .map(keyOf)
    .sort((a, b) => depth(a) - depth(b));
  const shared = between.filter((node) => node.kind !== "Product").map(keyOf);
  const columns = [[starts[0]], touched, shared, [starts[1]]].filter((keys) => keys.length);
  return { picture, starts, lit: { columns, edges: picture.edges }, panel: panel(explanation, attended) };
}

function panel(explanation, attended) {
  const part = (title, rows, body) => rows.length > 0 && el("div", {}, el("h3", {}, title), body(rows));
  const attention = attended.map((one) => [`${nameOf(productOf(one))} (${words(RELATIONS[one.event])})`, one.weight]);
  const standing = listed(
    explanation.rank && `rank ${explanation.rank}`,
    `score ${explanation.score.toFixed(2)} from ${explanation.model}`,
  );
  const close = el("a", { href: link({ ...here(), why: null }) }, "close");
  const why = section(
    `Why ${nameOf(productOf(explanation))}`,
    close,
    el("p.reason", {}, explanation.reason, el("small", {}, standing)),
    part("Attention", attention, bars),
    part("Signals", Object.entries(explanation.shares).slice(0, MOST_SIGNALS), bars),
    part("Paths", explanation.paths, (links) =>
      el(
        "ul.paths",
        {},
        links.map(({ path }) => el("li", {}, sentence(path.steps))),
      ),
    ),
  );
  why.classList.add("why");
  return why;
}

/** A path from the customer. A later step may be walked against its direction. */
function sentence(steps) {
  let at = steps[0].subject;
  return steps.map((step) => {
    const forwards = step.subject.label === at.label && step.subject.id === at.id;
    at = forwards ? step.object : step.subject;
    return [el("em", {}, forwards ? ` ${words(step.predicate)} → ` : ` ← ${words(step.predicate)} `), nameOf(at)];
  });
}
