// A cart that the user builds, and the list that goes with it.

import { el } from "../dom.js";
import { keyOf, readNeighbourhood, union } from "../graph/subgraph.js";
import { cartAction, columns, hint, priceAndStock, productRow, rankedList, readList, section } from "./components.js";
import { listSubgraph, ranksOf } from "./list-graph.js";

const DEFAULT_HOPS = 1;

export async function cartView(context) {
  const { route, get } = context;
  const { products, unknown } = await get("catalogue/lookup", { product: route.id.filter(Boolean) });
  const ids = products.map((product) => product.id);
  const [list, neighbourhood] = await Promise.all([
    readList(context, "recommend/cart", { product: ids }),
    readNeighbourhood(context, "Product", ids, route.hops ?? DEFAULT_HOPS),
  ]);
  const starts = products.map(keyOf);
  const attributes = neighbourhood.nodes.filter((node) => node.kind !== "Product").map(keyOf);
  const row = (product) =>
    productRow(product, { details: el("small", {}, priceAndStock(product)), action: cartAction("remove", product) });
  return {
    title: "Cart",
    subtitle: "Add products with + or from the search box, and the list follows.",
    corrections: { id: ids.length ? ids : [""] },
    graph: {
      subgraph: union(neighbourhood, await listSubgraph(context, list.items, [...starts, ...attributes])),
      starts,
      ranks: ranksOf(list.items),
      isExpandable: true,
      defaultHops: DEFAULT_HOPS,
    },
    panel: columns(
      section(
        "In the cart",
        {},
        unknown.length > 0 &&
          el("p.hint", {}, `Left out, because the shop has no such product: ${unknown.join(", ")}.`),
        products.length ? el("ul.rows", {}, products.map(row)) : hint("Nothing yet."),
      ),
      section("Goes with it", { state: ids }, rankedList(list)),
    ),
  };
}
