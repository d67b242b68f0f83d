// The example storefront's own code: a consent banner, a cart and a checkout. Its calls to `cartgraph` are the
// whole of what a shop's pages need.

import { paint } from "./art.js";

const byId = (id) => document.getElementById(id);
const money = (amount) => amount?.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 }) ?? "";
const readCart = () => JSON.parse(localStorage.getItem("example-cart") ?? "[]");

// Consent

async function applyConsent() {
  const choice = localStorage.getItem("example-consent");
  byId("consent").hidden = choice !== null;
  if (choice === null) return;
  cartgraph.consent(choice === "yes");
  const visitor = await cartgraph.visitorId();
  byId("visitor").hidden = !visitor;
  byId("visitor").querySelector("code").textContent = `cartgraph forget ${visitor}`;
}

for (const button of byId("consent").querySelectorAll("button")) {
  button.onclick = () => {
    localStorage.setItem("example-consent", button.value);
    applyConsent();
  };
}
byId("privacy").onclick = () => (byId("consent").hidden = false);

// The cart

function saveCart(cart) {
  localStorage.setItem("example-cart", JSON.stringify(cart));
  showCart();
}

function showCart() {
  const cart = readCart();
  byId("cart-count").textContent = cart.reduce((count, line) => count + line.quantity, 0);
  cartgraph.show({ cart: cart.map((line) => line.id) });
  if (!byId("lines")) return;
  byId("lines").replaceChildren(...cart.map(cartLine));
  byId("total").textContent = money(cart.reduce((total, line) => total + line.quantity * line.price, 0));
  byId("checkout").hidden = !cart.length;
  byId("cart-status").textContent = cart.length ? "" : "Your cart is empty.";
}

function cartLine(line) {
  const row = byId("line").content.firstElementChild.cloneNode(true);
  const href = `product?${new URLSearchParams({ id: line.id })}`;
  Object.assign(row.querySelector(".name"), { textContent: line.name, href });
  row.querySelector(".price").textContent = `${line.quantity} × ${money(line.price)}`;
  if (line.image) row.querySelector(".art").append(Object.assign(new Image(), { src: line.image, alt: "" }));
  row.querySelector("button").onclick = async () => {
    await cartgraph.track("remove_from_cart", line.id);
    saveCart(readCart().filter((other) => other.id !== line.id));
  };
  return paint(row);
}

byId("add")?.addEventListener("click", ({ target }) => {
  const item = JSON.parse(target.dataset.item);
  const cart = readCart();
  const line = cart.find((other) => other.id === item.id);
  if (line) line.quantity += 1;
  else cart.push({ ...item, quantity: 1 });
  cartgraph.track("cart", item.id);
  saveCart(cart);
  byId("added").textContent = "Added to your cart";
});

// The checkout plays the shop's server, the only caller that may post a purchase. A real page never holds the token.

let order; // kept through retries, so that the purchase counts once

byId("checkout")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const { token } = event.target.elements;
  order ??= { order_id: `example-${Date.now()}`, time: new Date().toISOString() };
  const customer_id = await cartgraph.visitorId();
  const events = readCart().map(({ id, quantity, price }) => {
    return { ...order, event: "purchase", customer_id, product_id: id, quantity, price };
  });
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token.value.replace(/[^ -~]/g, "")}` };
  const response = await fetch("../api/events", { method: "POST", headers, body: JSON.stringify({ events }) });
  if (response.ok) {
    order = undefined;
    saveCart([]);
    byId("cart-status").textContent = "Thank you. `cartgraph placements` shows which widget gets the credit.";
  } else if (response.status === 401) {
    token.closest("label").hidden = false;
    byId("cart-status").textContent = "Purchases need the server's token, which only your shop's server should hold.";
  } else {
    byId("cart-status").textContent = (await response.json()).detail;
  }
});

document.addEventListener("cartgraph:shown", ({ target }) => target.querySelectorAll("li").forEach(paint));
document.querySelectorAll(".product").forEach(paint);
window.addEventListener("pageshow", (event) => event.persisted && showCart());
applyConsent();
showCart();
