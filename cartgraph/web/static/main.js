// Shows the place that the address names.
//
// A view takes the place and gives {title, subtitle, picture, starts, panel}, and may add {lit, hops, canSample}.

import { forget, get, post } from "./api.js";
import { card, controls, notice } from "./controls.js";
import { byId, el, fill, keepingPlace } from "./dom.js";
import { Drawing } from "./drawing.js";
import { legend } from "./look.js";
import { EMPTY, expanded } from "./picture.js";
import { cart, change, here } from "./place.js";
import { startSearch } from "./search.js";
import { cartView } from "./views/cart.js";
import { customerView } from "./views/customer.js";
import { nodeView } from "./views/node.js";
import { overview } from "./views/overview.js";
import { productView } from "./views/product.js";

const VIEWS = { undefined: overview, cart: cartView, Customer: customerView, Product: productView };

let picture = EMPTY;
let subject = null;
let turn = 0;

const drawing = new Drawing(byId("graph"), {
  onChoose(key) {
    fill(byId("card"), card(picture, key));
    fill(byId("notice"), notice(picture, key));
  },
  onExpand(key) {
    const { open, draw, why } = here();
    // A sample and an explanation are whole as they are.
    if (draw === undefined && why === undefined && !open.includes(key)) change({ open: [...open, key] });
  },
});

async function show() {
  const [place, mine] = [here(), ++turn];
  const moved = subject !== (subject = JSON.stringify([place.view, place.id]));
  if (moved) {
    forget();
    drawing.clear();
  }
  document.body.setAttribute("aria-busy", true);
  try {
    const [view, relations] = await Promise.all([(VIEWS[place.view] ?? nodeView)(place), get("relations")]);
    const whole = await expanded(place, view.picture);
    if (mine === turn) present(place, { ...view, picture: whole }, relations);
  } catch (error) {
    if (mine !== turn) return;
    if (moved) present(place, { title: "Nothing to show", picture: EMPTY, starts: [] }, []);
    complain(error);
  } finally {
    if (mine === turn) document.body.setAttribute("aria-busy", false);
  }
}

function present(place, view, relations) {
  picture = view.picture;
  document.title = `${view.title} · cartgraph`;
  byId("error").hidden = true;
  keepingPlace(() => {
    fill(byId("title"), view.title);
    fill(byId("subtitle"), view.subtitle);
    fill(byId("controls"), controls(place, view, relations));
    fill(byId("legend"), legend(picture));
    fill(byId("notice"), notice(picture));
    fill(byId("panel"), view.panel);
  });
  fill(byId("cart"), "Cart", cart.get().length > 0 && el("span.badge", {}, cart.get().length));
  byId("cart").href = cart.link();
  drawing.show(picture, view.starts, view.lit);
  if (view.lit) byId("graph").scrollIntoView({ block: "nearest" }); // in a narrow window, it is above the lists
}

function complain(error) {
  fill(byId("error"), error.message);
  byId("error").hidden = false;
}

async function download() {
  const response = await post("graphml", { nodes: picture.nodes, edges: picture.edges });
  const href = URL.createObjectURL(await response.blob());
  el("a", { href, download: `cartgraph-${(here().view ?? "overview").toLowerCase()}.graphml` }).click();
  URL.revokeObjectURL(href);
}

async function copyLink({ target }) {
  // Browsers offer the clipboard only on this machine or over HTTPS.
  if (!navigator.clipboard) return prompt("The link to this view", location.href);
  await navigator.clipboard.writeText(location.href);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy link"), 1500);
}

byId("fit").onclick = () => drawing.fit();
byId("copy").onclick = (event) => copyLink(event).catch(complain);
byId("export").onclick = () => download().catch(complain);
addEventListener("hashchange", show);
startSearch(complain);
show();
get("status").then((status) => (byId("simulated").hidden = !status.simulated), complain);
