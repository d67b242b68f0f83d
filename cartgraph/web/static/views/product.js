// A product, with what is bought with it and its alternatives.

import { get } from "../api.js";
import { el } from "../dom.js";
import { cart } from "../place.js";
import { nodeView } from "./node.js";
import { columns, rankedList, section } from "./parts.js";

export async function productView(place) {
  const list = (path, usual) => rankedList(get(path, { product: place.id }), { usual });
  const [view, together, similar] = await Promise.all([
    nodeView(place),
    list("together", "bought_with"),
    list("similar", "similar"),
  ]);
  return {
    ...view,
    subtitle: [view.subtitle, " · ", el("a", { href: cart.linkWith(view.node.id) }, "add to cart")],
    panel: columns(section("Bought together", null, together), section("Similar", null, similar)),
  };
}
