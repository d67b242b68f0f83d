// Where the user is. All of it is in the address, so every view has a link and Back undoes a step.
//
//   view    a kind of node, "cart", or none for the overview      id     the node, or the cart's products
//   hops, k, hide    how far to go, and the relations to leave out    open   the keys of expanded nodes
//   why     the product whose reasons are lit                      draw   the seed of NACF's sample

const SEVERAL = ["id", "hide", "open"];

export function here() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return {
    ...Object.fromEntries(parameters),
    ...Object.fromEntries(SEVERAL.map((name) => [name, parameters.getAll(name)])),
  };
}

export function link(place) {
  const pairs = Object.entries(place).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value]));
  return `#${new URLSearchParams(pairs)}`;
}

export const linkTo = (node) => link({ view: node.kind, id: node.id });

/** Goes to this view with some things changed. Null removes one. */
export function change(changes) {
  location.hash = link({ ...here(), ...changes });
}

export const toggled = (list, item) => (list.includes(item) ? list.filter((other) => other !== item) : [...list, item]);

/** The cart follows the user from view to view. */
export const cart = {
  get: () => JSON.parse(sessionStorage.getItem("cart") ?? "[]"),
  set: (ids) => sessionStorage.setItem("cart", JSON.stringify(ids)),
  link: () => link({ view: "cart", id: cart.get() }),
  linkWith: (id) => link({ view: "cart", id: [...new Set([...cart.get(), id])] }),
};
