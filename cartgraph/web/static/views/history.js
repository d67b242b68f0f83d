// A customer's history, with a row for each product.

import { el } from "../dom.js";
import { counted, day, dayAndTime, number, words } from "../format.js";
import { keyOf, productOf } from "../graph/subgraph.js";
import { hint, paging, productRow, section } from "./components.js";

const LINES_SHOWN = 3;
const RELATION_ORDER = ["RETURNED", "BOUGHT", "CARTED", "VIEWED"];

/** One page of the history. `highlighted` has the keys of the products that an explanation passes through. */
export function historySection(route, history, highlighted, timezone) {
  const row = (interactions) => {
    const product = { ...productOf(interactions[0]), image: interactions[0].image };
    const sorted = interactions.toSorted(
      (a, b) => RELATION_ORDER.indexOf(a.relation) - RELATION_ORDER.indexOf(b.relation),
    );
    return productRow(product, {
      details: sorted.flatMap((interaction) =>
        interactionLines(interaction, timezone, route.q ? Infinity : LINES_SHOWN),
      ),
      attributes: { "data-highlighted": highlighted.includes(keyOf(product)) },
    });
  };
  const rows = [...Map.groupBy(history.newest, (interaction) => interaction.product_id).values()].map(row);
  const none = route.q
    ? "No product in their history matches."
    : "They have no events; `cartgraph load events FILE` adds some.";
  return section(
    "History",
    { note: `${counted(history.products, "product")} · times in ${timezone}`, ...paging(route, history.products) },
    rows.length ? el("ul.rows", {}, rows) : hint(none),
  );
}

/** Each recent purchase or return with its own time and quantity, or else the number of views or carts and the last. */
function interactionLines({ relation, count, last, lines }, timezone, limit) {
  const verb = words(relation);
  const line = (tag, text, time) => el(tag, {}, text, time && [" · ", el("time", {}, time)]);
  if (!lines.length) {
    const text = { 0: `${verb}, then removed`, 1: verb }[count] ?? `${verb} ×${count}`;
    return [line("small", text, last && day(last, timezone))];
  }
  const orderLine = ({ time, quantity, refunded }) => {
    const text = `${verb} ${quantity === null ? "all" : number(quantity)}${refunded ? ", refunded" : ""}`;
    return line("small.order", text, time && dayAndTime(time, timezone));
  };
  const earlier = lines.length > limit && `and ${number(lines.length - limit)} more; find it above to see all`;
  return [...lines.slice(0, limit).map(orderLine), earlier && el("small", {}, earlier)];
}
