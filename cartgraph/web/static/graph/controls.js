// The controls above the picture, which choose what it holds.

import { el } from "../dom.js";
import { words } from "../format.js";
import { currentRoute, link, updateRoute } from "../router.js";
import { tabs } from "../views/components.js";
import { MAX_EDGES_PER_NODE } from "./expansion.js";
import { kOf } from "./subgraph.js";

const MAX_HOPS = 4;

export function controls(graph, route, relations) {
  const tab = (text, draw, isCurrent) => [text, link({ ...route, draw, why: null, open: [] }), isCurrent];
  const isSample = Boolean(graph.sample);
  return [
    graph.canSample && tabs(tab("Neighbourhood", null, !isSample), tab("NACF’s sample", 0, isSample)),
    graph.sample && drawAgain(graph.sample),
    graph.isExpandable && [
      numberInput("Hops", "hops", route.hops ?? graph.defaultHops, MAX_HOPS),
      numberInput("K", "k", kOf(route), MAX_EDGES_PER_NODE),
      relationMenu(route, relations),
      graph.expansions.length > 0 && el("a.button", { href: link({ ...route, open: [] }) }, "Collapse all"),
    ],
  ];
}

function drawAgain({ complete }) {
  const onclick = () => updateRoute({ draw: Number(currentRoute().draw) + 1 });
  return [
    el("button", { "data-key": "draw", onclick }, "Draw again"),
    complete && el("small", {}, "Everything already fits, so every draw is the same."),
  ];
}

function numberInput(text, name, value, max) {
  const onchange = ({ target }) => target.reportValidity() && updateRoute({ [name]: target.value });
  const input = el("input", { type: "number", min: 1, max, required: "", value, onchange, "data-key": name });
  return el("label", {}, text, input);
}

function relationMenu(route, relations) {
  const checkbox = (type) => {
    const onchange = ({ target }) => {
      const others = currentRoute().hide.filter((hidden) => hidden !== type);
      updateRoute({ hide: target.checked ? others : [...others, type] });
    };
    const input = el("input", {
      type: "checkbox",
      checked: !route.hide.includes(type),
      onchange,
      "data-key": "relation",
    });
    return el("label", {}, input, words(type));
  };
  return el(
    "details.dropdown",
    { "data-state": "relations" },
    el("summary", { "data-key": "relations" }, "Relations", route.hide.length > 0 && ` (${route.hide.length} hidden)`),
    el("div.menu", { "data-state": "relations menu" }, relations.map(checkbox)),
  );
}

/** Makes an open menu close on Escape, and on a click outside it. */
export function closeMenusOnDismissal() {
  const openMenu = () => document.querySelector("details.dropdown[open]");
  addEventListener("pointerdown", ({ target }) => !target.closest(".dropdown") && openMenu()?.removeAttribute("open"));
  addEventListener("keydown", ({ key }) => {
    const menu = key === "Escape" && openMenu();
    if (!menu) return;
    menu.querySelector("summary").focus();
    menu.open = false;
  });
}
