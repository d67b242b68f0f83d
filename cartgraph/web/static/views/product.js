// A product: what the catalogue and the rules say of it, what is bought with it, and its alternatives.

import { el, webUrl } from "../dom.js";
import { dayAndTime, dotted, money } from "../format.js";
import { displayName } from "../graph/subgraph.js";
import { cartLink, linkTo } from "../router.js";
import { categoryPath } from "./catalogue.js";
import { columns, rankedList, readList, section, thumbnail } from "./components.js";
import { nodeView } from "./node.js";

const ACTIONS = { block: "Blocked", pin: "Pinned", boost: "Boosted", pair: "Paired" };

export async function productView(context) {
  const parameters = { product: context.route.id[0] };
  const [view, details, together, similar] = await Promise.all([
    nodeView(context),
    context.get("catalogue/product", parameters),
    readList(context, "together", parameters),
    readList(context, "similar", parameters),
  ]);
  const url = webUrl(view.node.url);
  return {
    ...view,
    subtitle: [
      view.subtitle,
      [" · ", el("a", { href: cartLink({ add: view.node.id }) }, "add to cart")],
      url && [" · ", el("a", { href: url, target: "_blank", rel: "noreferrer" }, "open in the shop")],
    ],
    panel: [
      productDetails(details, context.shop.timezone),
      columns(
        section("Bought together", {}, rankedList(together, { usualSource: "bought_with" })),
        section("Similar", {}, rankedList(similar, { usualSource: "similar" })),
      ),
    ],
  };
}

function productDetails({ product, fee, attributes, rules }, timezone) {
  const ofKind = (kind) => attributes.filter((node) => node.kind === kind);
  const links = (kind) =>
    ofKind(kind).map((node, i) => [i > 0 && ", ", el("a", { href: linkTo(node) }, displayName(node))]);
  const stock = product.available ? "On sale" : "Not on sale, so it is never recommended";
  const entries = {
    Category: ofKind("Category").map((category) => el("div", {}, categoryPath(category))),
    Brand: links("Brand"),
    ...(ofKind("Tag").length > 0 && { Tags: links("Tag") }),
    Price: money(product.price) ?? [],
    Stock: fee ? "Postage, a fee or a gift card, so it is never recommended" : stock,
    Rules: rules.map((rule) => el("div", {}, ruleText(rule, timezone))),
  };
  const entry = ([name, value]) => [el("dt", {}, name), el("dd", {}, value.length ? value : "None")];
  const list = el("dl", {}, Object.entries(entries).map(entry));
  return el("section.product", { "aria-label": "About this product" }, thumbnail(product.image), list);
}

function ruleText(rule, timezone) {
  return dotted(
    ACTIONS[rule.action] + (rule.action === "boost" ? ` ×${rule.weight}` : ""),
    rule.action === "pair" && `${rule.target} with ${rule.with}`,
    rule.kind !== "product" && `as part of the ${rule.kind} ${rule.target}`,
    rule.placement && `on ${rule.placement}`,
    rule.start && `from ${dayAndTime(rule.start, timezone)} ${timezone}`,
    rule.end && `until ${dayAndTime(rule.end, timezone)} ${timezone}`,
    !rule.in_force && "not in force now",
  );
}
