// The pieces that panels are made of.

import { el, listed, percent, price, words } from "../dom.js";
import { nameOf, productOf } from "../picture.js";
import { cart, linkTo } from "../place.js";

export function section(title, note, ...body) {
  const heading = el("h2", {}, title, note && el("small", {}, note));
  return el("section", { "aria-label": title }, heading, el("div.body", { "data-key": title }, body));
}

export const columns = (...sections) => el("div.columns", {}, sections);

export const empty = (text) => el("p.empty", {}, text);

/**
 * A list from the API, or the reason that there is none. `linkOf` gives the attributes of a row's link, and `usual` is
 * a source whose reason would only repeat the heading.
 */
export async function rankedList(answer, { linkOf = (row) => ({ href: linkTo(productOf(row)) }), usual } = {}) {
  const { items, message } = await answer.catch((error) => error);
  if (!items?.length) return empty(message ?? "No product qualifies.");
  const item = (row) => {
    const name = nameOf(productOf(row));
    const source = !["personal", usual].includes(row.source) && el("span.badge", {}, words(row.source));
    const text = el(
      "div",
      {},
      el("span.name", {}, name),
      el("small", {}, source, listed(price(row.price), row.source !== usual && row.reason)),
    );
    return el(
      "li",
      {},
      el("a.row", { ...linkOf(row), "data-key": `row ${row.product_id}` }, el("span.rank", {}, row.rank), text),
      el(
        "a.mark",
        { href: cart.linkWith(row.product_id), title: "Add to cart", "aria-label": `Add ${name} to the cart` },
        "+",
      ),
    );
  };
  return el("ol.rows", {}, items.map(item));
}

/** Rows of [name, value, text], with bars in proportion to the values. */
export function bars(rows, text = percent) {
  const most = Math.max(...rows.map(([, value]) => Math.abs(value)));
  const bar = (value) =>
    el(value < 0 ? "span.bar.drag" : "span.bar", { style: { width: `${(100 * Math.abs(value)) / most}%` } });
  const row = ([name, value]) =>
    el("tr", {}, el("th", { scope: "row" }, name), el("td.track", {}, bar(value)), el("td", {}, text(value)));
  return el("table.bars", {}, el("tbody", {}, rows.map(row)));
}
