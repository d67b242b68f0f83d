// The route says what the page shows. It is kept only in the URL, so every view has a link and Back undoes a step.
//
//   view         a kind of node, "catalogue", "cart", or none for the overview
//   id           the node, or the cart's products
//   q, offset    the filter and the page of a history or a list of products
//   hops, k      the picture's depth, and the most edges from one node
//   hide         the relations to leave out
//   open         the keys of the nodes that the user expanded, in order, once for each click
//   draw         the seed of NACF's sample, which is shown in place of the neighbourhood
//   live, new    a customer's list is computed now, or holds only products that are new to them
//   why          the product whose explanation is shown

import { queryString } from "./api.js";
import { resolveCart } from "./session.js";

const REPEATED = ["id", "hide", "open"];

function parse(hash) {
  const parameters = new URLSearchParams(hash.slice(1));
  const repeated = REPEATED.map((name) => [name, parameters.getAll(name)]);
  return { view: undefined, id: [], ...Object.fromEntries([...parameters, ...repeated]) };
}

const canonical = (route) => link(route.view === "cart" ? resolveCart(route) : route);

export const currentRoute = () => parse(location.hash);
export const link = (route) => `#${queryString(route)}`;
export const linkTo = (node) => link({ view: node.kind, id: node.id });

/**
 * A link that changes the cart, with `{add: id}` or `{remove: id}`. It names the change and not the resulting cart,
 * so it is still right if the cart changes before the user follows it.
 */
export function cartLink(change) {
  const { view, hops, k, hide } = currentRoute();
  return link({ view: "cart", ...(view === "cart" && { hops, k, hide }), ...change });
}

/** Identifies what a route is about, as opposed to how that is shown. A cart stays the same subject as it fills. */
export const subjectOf = (route) => link({ view: route.view, id: route.view === "cart" ? null : route.id });

/** Goes to a link. Going to the current one reads it again, and adds no step to the browser's history. */
export function navigate(hash) {
  const target = canonical(parse(hash));
  history[target === link(currentRoute()) ? "replaceState" : "pushState"](null, "", target);
  dispatchEvent(new Event("routechange"));
}

/** Goes to the current route with some changes. Null removes a parameter. */
export const updateRoute = (changes) => navigate(link({ ...currentRoute(), ...changes }));

/** Corrects the current route in place, for example with the id that an alias stands for. */
export const correctRoute = (changes) => history.replaceState(null, "", canonical({ ...currentRoute(), ...changes }));

/** Calls `render` now, and after every change of route. */
export function startRouter(render) {
  const followUrl = () => {
    correctRoute({});
    render();
  };
  addEventListener("routechange", render);
  addEventListener("hashchange", followUrl);
  // The browser would ignore a link to the current route, and would report two quick clicks as one change.
  addEventListener("click", (event) => {
    const anchor = event.target.closest("a[href^='#']");
    if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(anchor.getAttribute("href"));
  });
  followUrl();
}
