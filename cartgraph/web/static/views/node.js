// Any node: its neighbourhood, or the sample that NACF draws around it. Customers and products add to this.

import { get } from "../api.js";
import { facts } from "../controls.js";
import { el, listed, words } from "../dom.js";
import { swatch } from "../look.js";
import { around, keyOf, nameOf } from "../picture.js";
import { linkTo } from "../place.js";
import { empty, section } from "./parts.js";

const HOPS = 2;

export async function nodeView(place) {
  const { picture, walk } =
    place.draw === undefined
      ? { picture: await around(place, place.view, place.id, place.hops ?? HOPS) }
      : await get("sample", { kind: place.view, id: place.id, seed: place.draw });
  const [node] = picture.nodes;
  return {
    node,
    picture,
    title: nameOf(node),
    subtitle: listed(facts(node), walk && `as training draws it: ${walk.map(hopText).join(", then ") || "no hop"}`),
    starts: [keyOf(node)],
    hops: HOPS,
    canSample: true,
    panel: neighbours(node, picture),
  };
}

const hopText = (hop) =>
  `up to ${hop.neighbours} ${[hop.events && "events", hop.facts && "facts"].filter(Boolean).join(" and ")} a node`;

function neighbours(node, picture) {
  const nodes = new Map(picture.nodes.map((other) => [keyOf(other), other]));
  const rows = picture.edges
    .filter((edge) => [edge.source, edge.target].includes(keyOf(node)))
    .map((edge) => {
      const outgoing = edge.source === keyOf(node);
      const other = nodes.get(outgoing ? edge.target : edge.source);
      const relation = outgoing ? `this → ${words(edge.relation)}` : `${words(edge.relation)} → this`;
      const text = el("div", {}, el("span.name", {}, nameOf(other)), el("small", {}, relation));
      return el("li", {}, el("a.row", { href: linkTo(other) }, swatch(other.kind), text));
    });
  return section("Neighbours", "in the picture", rows.length ? el("ul.rows", {}, rows) : empty("It has none."));
}
