// The search box. In the cart, choosing a product adds it.

import { get } from "./api.js";
import { byId, el, fill, listed, words } from "./dom.js";
import { swatch } from "./look.js";
import { nameOf } from "./picture.js";
import { cart, here, linkTo } from "./place.js";

const PAUSE_MS = 120;

export function startSearch(onError) {
  const [input, list] = [byId("search"), byId("matches")];
  let [matches, active, timer] = [[], 0, null];

  async function find() {
    clearTimeout(timer);
    const q = input.value;
    const found = await get("search", { q }).catch(onError);
    if (!found || q !== input.value || document.activeElement !== input) return false;
    if (found !== matches) [matches, active] = [found, 0];
    const option = (node, i) =>
      el(
        "li",
        { role: "option", id: `match-${i}`, onclick: () => go(node) },
        swatch(node.kind),
        el("span.name", {}, nameOf(node)),
        el("small", {}, listed(words(node.kind), nameOf(node) !== node.id && node.id)),
      );
    fill(list, matches.length ? matches.map(option) : el("li.none", {}, "Nothing matches."));
    setOpen(true);
    mark(active);
    return true;
  }

  function mark(i) {
    if (!matches.length) return input.removeAttribute("aria-activedescendant");
    active = (i + matches.length) % matches.length;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === active));
    input.setAttribute("aria-activedescendant", `match-${active}`);
    list.children[active].scrollIntoView({ block: "nearest" });
  }

  function setOpen(open) {
    list.hidden = !open;
    input.setAttribute("aria-expanded", open);
  }

  function go(node) {
    location.hash = here().view === "cart" && node.kind === "Product" ? cart.linkWith(node.id) : linkTo(node);
    input.value = "";
    byId("graph").focus({ preventScroll: true });
  }

  input.addEventListener("focus", find);
  input.addEventListener("blur", () => setOpen(false));
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(find, PAUSE_MS);
  });
  input.addEventListener("keydown", async (event) => {
    if (event.key === "Escape") setOpen(false);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      mark(active + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Enter" && (await find()) && matches.length) go(matches[active]);
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // which would take the focus, and close it
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    input.focus();
  });
}
