// A cart that the user builds, and the list that goes with it.

import { get } from "../api.js";
import { el, price } from "../dom.js";
import { EMPTY, around, keyOf, merged, nameOf, productOf } from "../picture.js";
import { cart, link, linkTo, toggled } from "../place.js";
import { columns, empty, rankedList, section } from "./parts.js";

export async function cartView(place) {
  const answer = get("recommend/cart", { product: place.id });
  const [list, picture] = await Promise.all([
    rankedList(answer),
    place.id.length ? around(place, "Product", place.id, place.hops ?? 1) : EMPTY,
  ]);
  const products = picture.nodes.slice(0, place.id.length);
  cart.set(products.map((product) => product.id));
  const { items } = await answer;
  return {
    title: "Cart",
    subtitle: "Add products with + or from the search box, and the list follows.",
    picture: await withList(place, picture, items),
    starts: products.map(keyOf),
    hops: 1,
    panel: columns(
      section("In the cart", null, products.length ? el("ul.rows", {}, products.map(line)) : empty("Nothing yet.")),
      section("Goes with it", null, list),
    ),
  };
}

/** Adds the list's products, with those of their published edges that stay inside the picture. */
async function withList(place, picture, items) {
  if (!items.length) return picture;
  const theirs = await around(
    { ...place, k: 60 },
    "Product",
    items.map((row) => row.product_id),
    1,
  );
  const nodes = [...picture.nodes, ...items.map(productOf)];
  const inCart = new Set(cart.get().map((id) => `Product:${id}`));
  const inside = new Set(nodes.filter((node) => node.kind !== "Product").map(keyOf));
  const listedKeys = new Set(items.map(productOf).map(keyOf));
  const edges = theirs.edges.filter(
    (edge) => listedKeys.has(edge.source) && (inCart.has(edge.target) || inside.has(edge.target)),
  );
  return merged(picture, { ...EMPTY, nodes, edges });
}

function line(product) {
  const text = el("div", {}, el("span.name", {}, nameOf(product)), el("small", {}, price(product.price)));
  const without = link({ view: "cart", id: toggled(cart.get(), product.id) });
  return el(
    "li",
    {},
    el("a.row", { href: linkTo(product) }, text),
    el("a.mark", { href: without, title: "Remove", "aria-label": `Remove ${nameOf(product)}` }, "×"),
  );
}
