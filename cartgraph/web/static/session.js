// What a tab remembers from view to view: the cart, and the e-mail addresses that the user typed.

export const storedCart = () => JSON.parse(sessionStorage.getItem("cart") ?? "[]");

/**
 * Works out the cart that a route asks for, stores it, and returns the route that lists its products.
 *
 * A route with `id`s is that cart, as in a shared link. One with none means the stored cart, changed by any `add` or
 * `remove`. An empty cart is therefore written with one blank `id`.
 */
export function resolveCart({ add, remove, ...route }) {
  const asked = [...(route.id.length ? route.id : storedCart()), add].map((id) => id?.trim());
  const ids = [...new Set(asked)].filter((id) => id && id !== remove);
  sessionStorage.setItem("cart", JSON.stringify(ids));
  return { ...route, id: ids.length ? ids : [""] };
}

/** The graph holds only a hash of an address. This remembers the text that found a customer, if it was an address. */
export function rememberAddress(customerId, typed) {
  if (typed.includes("@") && !customerId.includes("@")) sessionStorage.setItem(`address:${customerId}`, typed.trim());
}

export const typedAddress = (customerId) => sessionStorage.getItem(`address:${customerId}`);
