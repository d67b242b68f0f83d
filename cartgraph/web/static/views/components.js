// The pieces that panels are made of.

import { el, preservingFocus, webUrl, withCode } from "../dom.js";
import { dotted, money, number, percent, words } from "../format.js";
import { swatch } from "../graph/style.js";
import { displayName, otherId, productOf } from "../graph/subgraph.js";
import { cartLink, currentRoute, link, linkTo, updateRoute } from "../router.js";

export const PAGE_SIZE = 100;

/** A titled part of the panel. A new `state` scrolls it to its top, and with `reveal` the page too. */
export function section(title, { note, tools, footer, state = "", reveal }, ...body) {
  const heading = el("h2", {}, title, note && el("small", {}, note));
  const content = el("div.body", { "data-state": `${title} ${state}`, "data-reveal": reveal }, body);
  return el("section", { "aria-label": title }, heading, tools && el("div.tools", {}, tools), content, footer);
}

export const columns = (...sections) => el("div.columns", {}, sections);

export const hint = (sentence) => el("p.hint", {}, withCode(sentence));

/** Links that look like a switch. Each is given as [text, href, isCurrent]. */
export function tabs(...links) {
  const tab = ([text, href, isCurrent]) => el("a", { href, "aria-current": isCurrent, "data-key": text }, text);
  return el("div.tabs", {}, links.map(tab));
}

export function chips(nodes) {
  const chip = (node) => el("a.button", { href: linkTo(node) }, swatch(node.kind), displayName(node));
  return nodes.length > 0 && el("div.chips", {}, nodes.map(chip));
}

/** The command that a shop with no published lists needs next, or null if it has lists. */
export function nextStep(shop) {
  if (!shop.has_events) return "There are no events yet. Load orders or views with `cartgraph load events FILE`.";
  return shop.published ? null : "No lists are published yet. `cartgraph run` trains a model and publishes them.";
}

export const priceAndStock = (product) => dotted(money(product.price), product.available === false && "not on sale");

export const nodeSummary = (node) =>
  dotted(node.guest ? "guest" : words(node.kind), otherId(node), priceAndStock(node));

/** A product's image, which removes itself if it cannot be loaded. */
export const thumbnail = (url) =>
  webUrl(url) && el("img.thumbnail", { loading: "lazy", alt: "", onerror: ({ target }) => target.remove(), src: url });

/** A product in a list. `attributes` are those of its link, which by default opens the product. */
export function productRow(product, { rank, details, attributes, action }) {
  const text = el("div", {}, el("span.name", {}, displayName(product)), details);
  const content = [rank && el("span.rank", {}, rank), thumbnail(product.image), text];
  return el("li", {}, el("a.row", { href: linkTo(product), ...attributes }, content), action);
}

/** The + or × of a row. `change` is "add" or "remove". */
export function cartAction(change, product) {
  const name = displayName(product);
  const [text, label, opposite] =
    change === "add" ? ["+", `Add ${name} to the cart`, "remove"] : ["×", `Remove ${name}`, "add"];
  // In the cart, the row goes at once, so that pressing again before the server has answered acts on the next row.
  const onclick = ({ target }) =>
    currentRoute().view === "cart" && preservingFocus(() => target.closest("li").remove());
  const attributes = { title: label, "aria-label": label, "data-key": change, "data-next": opposite, onclick };
  return el("a.action", { href: cartLink({ [change]: product.id }), ...attributes }, text);
}

/** Reads a list of recommendations. If there can be none, the answer has no `items`, and a `problem` that says why. */
export async function readList({ get, shop }, path, parameters) {
  if (!shop.published) return { items: [], problem: nextStep(shop) };
  try {
    return await get(path, parameters);
  } catch (error) {
    // The rest of the view is of use even if the model's files are missing. If Neo4j is at fault, this throws too.
    await get("shop");
    return { items: [], problem: error.message };
  }
}

/** `linkOf` gives the attributes of a row's link. The reason of a row from `usualSource` would repeat the title. */
export function rankedList({ items, problem }, { linkOf, usualSource } = {}) {
  if (!items.length) return hint(problem ?? "No product qualifies: all are off sale, blocked or filtered out.");
  const row = (item) => {
    const product = { ...productOf(item), image: item.image };
    const source = !["personal", usualSource].includes(item.source) && el("span.badge", {}, words(item.source));
    return productRow(product, {
      rank: item.rank,
      details: el("small", {}, source, dotted(money(item.price), item.source !== usualSource && item.reason)),
      attributes: linkOf?.(item),
      action: cartAction("add", product),
    });
  };
  return el("ol.rows", {}, items.map(row));
}

/** The options of a `section` that shows the route's page of `total` products, with a box to filter them by name. */
export function paging(route, total) {
  const offset = Number(route.offset ?? 0);
  const input = el("input", {
    type: "search",
    value: route.q,
    maxlength: 300,
    placeholder: "Find a product",
    "aria-label": "Find a product",
    "data-key": "find",
    oninput: () => !input.value && applyFilter(),
  });
  const applyFilter = (event) => {
    event?.preventDefault();
    updateRoute({ q: input.value.trim() || null, offset: null });
  };
  const turn = (text, to) => el("a.button", { href: link({ ...route, offset: to || null }), "data-key": "page" }, text);
  const range =
    offset < total && `${number(offset + 1)}–${number(Math.min(offset + PAGE_SIZE, total))} of ${number(total)}`;
  const pager = el(
    "div.pager",
    {},
    offset > 0 && turn("Previous", Math.max(0, Math.min(offset, total) - PAGE_SIZE)),
    el("small", {}, range),
    offset + PAGE_SIZE < total && turn("Next", offset + PAGE_SIZE),
  );
  return {
    tools: (total > 0 || route.q !== undefined) && el("form", { onsubmit: applyFilter }, input),
    footer: (total > PAGE_SIZE || offset > 0) && pager,
    state: `${offset} ${route.q}`,
    reveal: true,
  };
}

/** The parameters with which the API gives the route's page. */
export const pageParameters = (route) => ({ q: route.q, offset: route.offset, n: PAGE_SIZE });

/** A bar chart of [name, value] rows. */
export function bars(rows, format = percent) {
  const largest = Math.max(...rows.map(([, value]) => Math.abs(value)));
  const bar = (value) =>
    el(value < 0 ? "span.bar.negative" : "span.bar", { style: { width: `${(100 * Math.abs(value)) / largest}%` } });
  const row = ([name, value]) =>
    el("tr", {}, el("th", { scope: "row" }, name), el("td", {}, bar(value)), el("td", {}, format(value)));
  return el("table.bars", {}, el("tbody", {}, rows.map(row)));
}

/** A table whose first column names its rows. */
export function table(headings, rows) {
  const row = ([name, ...cells]) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, name),
      cells.map((cell) => el("td", {}, cell)),
    );
  const head = el(
    "tr",
    {},
    headings.map((heading) => el("th", { scope: "col" }, heading)),
  );
  return el("table.figures", {}, el("thead", {}, head), el("tbody", {}, rows.map(row)));
}
