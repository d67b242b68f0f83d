// The search box, an ARIA combobox. In the cart, choosing a product adds it.

import { SLOW_MESSAGE, createClient } from "./api.js";
import { byId, el, fill, withCode } from "./dom.js";
import { dotted, words } from "./format.js";
import { swatch } from "./graph/style.js";
import { displayName, otherId } from "./graph/subgraph.js";
import { cartLink, currentRoute, link, linkTo, navigate } from "./router.js";
import { rememberAddress } from "./session.js";

const DEBOUNCE_MS = 120;
const MATCHES_PER_KIND = 6;

/** Returns the options for some text, each as its `content` and the link, `href`, that it goes to. */
async function findOptions(get, text) {
  const nodes = await get("search", { q: text, n: MATCHES_PER_KIND });
  if (nodes[0]?.kind === "Customer") rememberAddress(nodes[0].id, text);
  const options = nodes.map((node) => ({
    href: currentRoute().view === "cart" && node.kind === "Product" ? cartLink({ add: node.id }) : linkTo(node),
    content: [
      swatch(node.kind),
      el("span.name", {}, displayName(node)),
      el("small", {}, dotted(words(node.kind), otherId(node))),
    ],
  }));
  const mayHaveMore = (kind) => nodes.filter((node) => node.kind === kind).length === MATCHES_PER_KIND;
  if (text.trim() && ["Product", "Category", "Brand", "Tag"].some(mayHaveMore)) {
    options.push({ href: link({ view: "catalogue", q: text }), content: el("span.all", {}, "Show all matches") });
  }
  return options;
}

export function startSearch() {
  const [input, listbox] = [byId("search"), byId("matches")];
  let options = [];
  let optionsText = null; // the text that the options are for
  let activeIndex = 0;
  let debounceTimer = null;
  let latestSearch = new AbortController();

  function cancelSearch() {
    clearTimeout(debounceTimer);
    latestSearch.abort();
  }

  /** Searches for the text in the box, and returns whether its options are now shown. */
  async function search() {
    cancelSearch();
    const { signal } = (latestSearch = new AbortController());
    const { get } = createClient({ signal, onSlow: () => showOptions([], null, SLOW_MESSAGE) });
    const text = input.value;
    try {
      const found = await findOptions(get, text);
      signal.throwIfAborted();
      showOptions(found, text, "Nothing matches.");
      return true;
    } catch (error) {
      if (!signal.aborted) showOptions([], null, error.message);
      return false;
    }
  }

  function showOptions(found, text, messageIfNone) {
    [options, optionsText] = [found, text];
    const item = (option, i) =>
      el("li", { role: "option", id: `match-${i}`, onclick: () => choose(option) }, option.content);
    fill(listbox, options.length ? options.map(item) : el("li", {}, el("span", {}, withCode(messageIfNone))));
    setOpen(true);
    activate(0);
  }

  function activate(index) {
    if (!options.length) return input.removeAttribute("aria-activedescendant");
    activeIndex = (index + options.length) % options.length;
    [...listbox.children].forEach((item, i) => item.setAttribute("aria-selected", i === activeIndex));
    input.setAttribute("aria-activedescendant", `match-${activeIndex}`);
    listbox.children[activeIndex].scrollIntoView({ block: "nearest" });
  }

  function setOpen(isOpen) {
    if (!isOpen) cancelSearch();
    listbox.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
  }

  function choose(option) {
    input.value = "";
    byId("title").focus({ preventScroll: true });
    navigate(option.href);
  }

  input.addEventListener("focus", search);
  input.addEventListener("blur", () => setOpen(false));
  input.addEventListener("input", () => {
    cancelSearch();
    debounceTimer = setTimeout(search, DEBOUNCE_MS);
  });
  input.addEventListener("keydown", async (event) => {
    const areOptionsCurrent = !listbox.hidden && optionsText === input.value && options.length > 0;
    if (event.key === "Escape") setOpen(false);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      event.preventDefault();
      if (listbox.hidden) search();
      else activate(activeIndex + (event.key === "ArrowDown" ? 1 : -1));
    } else if (event.key === "Enter" && (areOptionsCurrent || (await search())) && options.length) {
      choose(options[activeIndex]);
    }
  });
  listbox.addEventListener("mousedown", (event) => event.preventDefault()); // which would take the focus, and close it
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    input.focus();
  });
}
