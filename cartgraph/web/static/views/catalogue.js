// Products in pages: the whole catalogue, the results of a search, or one category, brand, tag or price range.

import { el } from "../dom.js";
import { counted, dotted, words } from "../format.js";
import { otherId } from "../graph/subgraph.js";
import { linkTo } from "../router.js";
import { cartAction, chips, hint, pageParameters, paging, priceAndStock, productRow, section } from "./components.js";
import { nodeView } from "./node.js";

const GROUP_KINDS = ["Category", "Brand", "Tag"];
const MAX_MATCHES_PER_KIND = 50;
const PATH_SEPARATOR = " > ";

export async function catalogueView({ route, get, shop }) {
  const [page, matches] = await Promise.all([
    get("catalogue", pageParameters(route)),
    route.q && get("search", { q: route.q, n: MAX_MATCHES_PER_KIND }),
  ]);
  return {
    title: "Catalogue",
    subtitle: route.q && `Matches for “${route.q}”`,
    panel: shop.has_products
      ? productList(route, page, matches || page.facets)
      : hint("There are no products yet. Load a catalogue with `cartgraph load products FILE`."),
  };
}

/** A category, brand, tag or price range. A category's products include those of its subcategories. */
export async function productGroupView(context) {
  const { route, get } = context;
  const [view, page] = await Promise.all([
    nodeView(context),
    get("catalogue", { kind: route.view, id: route.id[0], ...pageParameters(route) }),
  ]);
  const isNested = view.node.kind === "Category" && !view.graph.sample && view.node.id.includes(PATH_SEPARATOR);
  const subtitle = isNested ? [`${words(view.node.kind)} · `, categoryPath(view.node)] : view.subtitle;
  return { ...view, subtitle, panel: productList(route, page, page.facets) };
}

/** A category's path, with a link for each level. */
export function categoryPath(category) {
  const names = category.id.split(PATH_SEPARATOR);
  const levelLink = (name, i) =>
    el("a", { href: linkTo({ kind: "Category", id: names.slice(0, i + 1).join(PATH_SEPARATOR) }) }, name);
  return names.map((name, i) => [i > 0 && " › ", levelLink(name, i)]);
}

/** A page of products, below links to the categories, brands and tags among `groups`. */
function productList(route, { products, total }, groups) {
  const row = (product) =>
    productRow(product, {
      details: el("small", {}, dotted(priceAndStock(product), otherId(product))),
      action: cartAction("add", product),
    });
  return section(
    "Products",
    { note: counted(total, "product"), ...paging(route, total) },
    !route.offset && GROUP_KINDS.map((kind) => chips(groups.filter((node) => node.kind === kind))),
    products.length ? el("ul.rows.grid", {}, products.map(row)) : hint("No product matches."),
  );
}
