// Renders the view that the route names.
//
// A view is an async function of a context, {route, get, shop, relations}. It changes nothing, so one that is overtaken
// by a later step can simply be dropped. It returns:
//
//   title, subtitle, panel    what to show; `tabTitle` replaces the title in the browser's history
//   graph                     what to draw, if anything, as graph/stage.js describes
//   corrections               changes to the route, such as the stored form of an id

import { hideError, showError } from "./alert.js";
import { SLOW_MESSAGE, createClient } from "./api.js";
import { byId, el, fill, preservingFocus, preservingState } from "./dom.js";
import { withExpansions } from "./graph/expansion.js";
import { Stage } from "./graph/stage.js";
import { correctRoute, currentRoute, startRouter, subjectOf } from "./router.js";
import { startSearch } from "./search.js";
import { storedCart } from "./session.js";
import { cartView } from "./views/cart.js";
import { catalogueView, productGroupView } from "./views/catalogue.js";
import { customerView } from "./views/customer.js";
import { nodeView } from "./views/node.js";
import { overview } from "./views/overview.js";
import { productView } from "./views/product.js";

const RETRY_MS = 3000;
const VIEWS = new Map([
  [undefined, overview],
  ["cart", cartView],
  ["catalogue", catalogueView],
  ["Customer", customerView],
  ["Product", productView],
  ...["Category", "Brand", "Tag", "PriceRange"].map((kind) => [kind, productGroupView]),
]);

const stage = new Stage();
let latestRender = new AbortController();
let shownSubject = null;

/** Reads everything that the current route shows, and cancels the render before it. */
async function render() {
  latestRender.abort();
  const { signal } = (latestRender = new AbortController());
  const { get } = createClient({ signal, onSlow: () => showError(new Error(SLOW_MESSAGE), render) });
  const route = currentRoute();
  showCartCount();
  document.body.setAttribute("aria-busy", true);
  try {
    const [shop, relations] = await Promise.all([get("shop"), get("relations")]);
    const context = { route, get, shop, relations };
    const view = await (VIEWS.get(route.view) ?? nodeView)(context);
    const graph = view.graph && (await withExpansions(context, view.graph));
    signal.throwIfAborted();
    correctRoute(view.corrections);
    hideError();
    byId("simulated").hidden = !shop.simulated;
    show({ ...view, graph }, relations);
  } catch (error) {
    if (signal.aborted) return;
    latestRender.abort(); // the view's other requests are of no use now
    if (subjectOf(route) !== shownSubject) show({ title: "Nothing to show" }, []);
    showError(error, !error.isInvalidInput && render);
    if (error.isTemporary) setTimeout(() => latestRender.signal === signal && render(), RETRY_MS);
  }
  document.body.setAttribute("aria-busy", false);
}

function show(view, relations) {
  const route = currentRoute();
  const isNewSubject = subjectOf(route) !== shownSubject;
  shownSubject = subjectOf(route);
  document.title = `${view.tabTitle ?? view.title} · cartgraph`;
  const replaceContent = () => {
    fill(byId("title"), view.title);
    fill(byId("subtitle"), view.subtitle);
    fill(byId("panel"), view.panel);
    stage.show(view.graph, route, relations);
  };
  preservingFocus(() => (isNewSubject ? replaceContent() : preservingState(replaceContent)));
  showCartCount();
  if (isNewSubject) scrollTo(0, 0);
}

function showCartCount() {
  const count = storedCart().length;
  fill(byId("cart"), "Cart", count > 0 && el("span.badge", {}, count));
}

async function copyLink({ target }) {
  // Browsers offer the clipboard only on this machine or over HTTPS.
  if (!navigator.clipboard) return prompt("The link to this view", location.href);
  await navigator.clipboard.writeText(location.href);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy link"), 1500);
}

byId("copy").onclick = (event) => copyLink(event).catch(showError);
startSearch();
startRouter(render);
