// Above the graph, what to draw; below it, what the drawing leaves out; and on it, the node in hand.

import { el, listed, price, whole, words } from "./dom.js";
import { swatch } from "./look.js";
import { NEIGHBOURS, keyOf, nameOf } from "./picture.js";
import { cart, change, link, linkTo, toggled } from "./place.js";

let filterIsOpen = false;

/** `hops` is the view's own default, and null where there is nothing to choose. */
export function controls(place, { hops, canSample }, relations) {
  const sampling = place.draw !== undefined;
  const tab = (text, draw, current) =>
    el("a", { href: link({ ...place, draw, why: null, open: [] }), "aria-current": current, "data-key": text }, text);
  return [
    canSample && el("div.tabs", {}, tab("Neighbourhood", null, !sampling), tab("NACF’s sample", 0, sampling)),
    sampling
      ? el("button", { "data-key": "again", onclick: () => change({ draw: Number(place.draw) + 1 }) }, "Draw again")
      : [
          hops && number("Hops", "hops", place.hops ?? hops, 4),
          number("K", "k", place.k ?? NEIGHBOURS, 200),
          relationFilter(place, relations),
        ],
  ];
}

function number(text, name, value, max) {
  const onchange = ({ target }) => target.reportValidity() && change({ [name]: target.value });
  return el(
    "label",
    {},
    text,
    el("input", { type: "number", min: 1, max, required: "", value, onchange, "data-key": name }),
  );
}

function relationFilter(place, relations) {
  const box = (type) =>
    el("input", {
      type: "checkbox",
      checked: !place.hide.includes(type),
      "data-key": `relation ${type}`,
      onchange: () => change({ hide: toggled(place.hide, type) }),
    });
  return el(
    "details",
    { open: filterIsOpen, ontoggle: ({ target }) => (filterIsOpen = target.open) },
    el("summary", { "data-key": "relations" }, "Relations", place.hide.length > 0 && ` (${place.hide.length} hidden)`),
    el(
      "div.menu",
      { "data-key": "menu" },
      relations.map((type) => el("label", {}, box(type), words(type))),
    ),
  );
}

export function notice(picture, chosen) {
  const size = `${whole(picture.nodes.length)} nodes, ${whole(picture.edges.length)} edges.`;
  const key = chosen in picture.sampled ? chosen : Object.keys(picture.sampled)[0];
  const node = picture.nodes.find((other) => keyOf(other) === key);
  return [
    size,
    picture.full && " That is the most that one picture holds; there are more.",
    node && ` Ringed nodes show a sample: ${nameOf(node)} has ${whole(picture.sampled[key])} edges.`,
  ];
}

export function card(picture, key) {
  const node = picture.nodes.find((other) => keyOf(other) === key);
  if (!node) return null;
  return [
    swatch(node.kind),
    el("div", {}, el("strong", {}, nameOf(node)), el("small", {}, facts(node))),
    el("a.button", { href: linkTo(node) }, "Open"),
    node.kind === "Product" && el("a.button", { href: cart.linkWith(node.id) }, "Add to cart"),
  ];
}

export const facts = (node) =>
  listed(
    node.guest ? "guest" : words(node.kind),
    nameOf(node) !== node.id && node.id,
    price(node.price),
    node.available === false && "not on sale",
  );
