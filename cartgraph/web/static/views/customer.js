// A customer's history and list, side by side.

import { get } from "../api.js";
import { day, el, listed, whole, words } from "../dom.js";
import { merged, nameOf, productOf } from "../picture.js";
import { change, link, linkTo } from "../place.js";
import { nodeView } from "./node.js";
import { columns, empty, rankedList, section } from "./parts.js";
import { explained } from "./why.js";

export async function customerView(place) {
  const customer = place.id;
  const choose = ({ product_id: id }) => ({
    href: link({ ...place, draw: null, why: id === place.why ? null : id }),
    "aria-current": id === place.why,
  });
  const [view, history, list, explanation] = await Promise.all([
    nodeView(place),
    get("history", { customer }),
    rankedList(get("recommend", { customer, new_only: place.new }), { linkOf: choose }),
    place.why !== undefined && get("explain", { customer, product: place.why, paths: 2 }),
  ]);
  const onchange = ({ target }) => change({ new: target.checked || null, why: null });
  const newOnly = el(
    "label",
    {},
    el("input", { type: "checkbox", checked: Boolean(place.new), onchange, "data-key": "new" }),
    "new to them",
  );
  const why = explanation && explained(explanation, view.node);
  const size =
    history.total > history.newest.length
      ? `the newest ${history.newest.length} of ${whole(history.total)}`
      : "newest first";
  const lists = columns(section("History", size, touches(history.newest, why)), section("Recommended", newOnly, list));
  if (!why) return { ...view, panel: lists };
  return { ...view, ...why, picture: merged(view.picture, why.picture), panel: [lists, why.panel] };
}

/** A row for each product, which the API gives once for each kind of event. */
function touches(newest, why) {
  if (!newest.length) return empty("They have no events.");
  const row = (same) => {
    const product = productOf(same[0]);
    const done = same.map((touch) => words(touch.relation) + (touch.count > 1 ? ` ×${touch.count}` : "")).join(", ");
    const text = el("div", {}, el("span.name", {}, nameOf(product)), el("small", {}, listed(done, day(same[0].last))));
    const lit = why && why.lit.columns.flat().includes(`Product:${product.id}`);
    return el("li", {}, el(lit ? "a.row.lit" : "a.row", { href: linkTo(product) }, text));
  };
  return el("ul.rows", {}, [...Map.groupBy(newest, (touch) => touch.product_id).values()].map(row));
}
