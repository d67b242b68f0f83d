// Shows cartgraph's placements in any page, and reports views, carts and clicks. docs/storefront.md is its manual.
//
//   <section data-cartgraph="similar" hidden><h2>You may also like</h2></section>
//   <script src="https://lists.shop.example/cartgraph.js" data-key="PUBLIC_KEY" data-product="22423" defer></script>
//
// Until the page calls cartgraph.consent(true) it uses no browser storage, sends no visitor id and posts no event.

(() => {
  "use strict";

  const script = document.currentScript;
  const options = script.dataset;
  const STORAGE_KEY = "cartgraph";
  // The reasons for skipping an event that mean its visitor id is of no more use.
  const SPENT_VISITOR = ["a visitor who has signed in since", "a customer who was forgotten"];
  const CLICK_TO_PAGE_MS = 60_000; // a product page that opens this soon after a click on it is the same view
  const DATE_HEADER_LAG_MS = 3000; // the header has whole seconds, and takes time to arrive
  const TIMEOUT_MS = 10_000;
  const STYLE = `
    :where(.cartgraph-list) { display: grid; grid-template-columns: repeat(auto-fill, minmax(10rem, 1fr)); gap: 1rem;
      margin: 0; padding: 0; list-style: none }
    :where(.cartgraph-card) { display: grid; gap: .25rem; color: inherit; text-decoration: none }
    :where(.cartgraph-card img) { width: 100%; aspect-ratio: 1; object-fit: cover }`;

  /** What POST /api/page is told of this page. */
  const context = { product: options.product, category: options.category, cart: options.cart && JSON.parse(options.cart) };
  /** Kept between pages once there is consent: `visitor`, `clockOffset` and the last `click`. */
  let state = {};
  let consented = false;
  let viewedProduct; // the product whose view this page has reported
  let visitorRequest, scheduledFill, latestFill;

  // Storage may be disabled or full. The state then lasts for this page only.

  function loadState() {
    try {
      state = { ...JSON.parse(localStorage.getItem(STORAGE_KEY)), ...state };
    } catch {}
  }

  function saveState(changes) {
    Object.assign(state, changes);
    // After a login the visitor id is spent: the next person at this browser needs their own.
    const kept = options.customer ? { ...state, visitor: undefined } : state;
    try {
      if (consented) localStorage.setItem(STORAGE_KEY, JSON.stringify(kept));
    } catch {}
  }

  // The server

  async function post(path, body = {}) {
    const headers = { "Content-Type": "application/json" };
    if (options.key) headers.Authorization = `Bearer ${options.key}`;
    if (options.signature) headers["X-Customer-Signature"] = options.signature;
    const response = await fetch(new URL(`api/${path}`, script.src), {
      method: "POST",
      headers,
      body: JSON.stringify(body),
      credentials: "omit",
      keepalive: path === "events", // a click's post must outlive the page
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    // An event's time is compared with that of a later purchase, so it is given by the server's clock.
    const offset = Date.parse(response.headers.get("Date")) - Date.now();
    if (!Number.isNaN(offset)) saveState({ clockOffset: offset > 0 || offset < -DATE_HEADER_LAG_MS ? offset : 0 });
    const answer = await response.json();
    if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
    return answer;
  }

  const serverTime = () => Date.now() + (state.clockOffset ?? 0);

  /** A shop's page must work without its recommendations, so failures go to the console and no further. */
  const warn = (error) => console.warn(`cartgraph: ${error.message}`);

  // Who is shopping

  /** Resolves to the anonymous shopper's id, or to null without consent. The shop's server needs it at login. */
  async function visitorId() {
    if (consented && !state.visitor && !options.customer) {
      visitorRequest ??= post("visitor").finally(() => (visitorRequest = undefined));
      const { visitor_id } = await visitorRequest;
      if (consented) saveState({ visitor: visitor_id });
    }
    return state.visitor ?? null;
  }

  /** Give or withdraw consent. Call it on every page; withdrawing it erases what is stored in the browser. */
  function consent(given = true) {
    const before = consented;
    consented = Boolean(given);
    if (consented) {
      loadState();
    } else {
      state = {};
      try {
        localStorage.removeItem(STORAGE_KEY);
      } catch {}
    }
    // A new visitor's lists would be the same ones again.
    const listsChange = before !== consented && !options.customer && (!consented || state.visitor);
    return listsChange ? show() : (scheduledFill ?? latestFill ?? Promise.resolve()).then(reportPageView);
  }

  // Events

  async function send(event, isRetry = false) {
    if (!consented) return;
    const customer = options.customer || state.visitor || (await visitorId());
    if (!consented) return;
    let spent;
    try {
      const { skipped } = await post("events", { events: [{ ...event, customer_id: customer }] });
      spent = !options.customer && SPENT_VISITOR.some((reason) => reason in skipped);
    } catch (error) {
      spent = error.status === 403 && !options.customer; // as after the shop's id key has changed
      if (!spent || isRetry) throw error;
    }
    if (!spent || isRetry) return;
    if (state.visitor === customer) saveState({ visitor: undefined });
    return send(event, true);
  }

  const newEvent = (event, product) => ({ event, product_id: String(product), time: new Date(serverTime()).toISOString() });

  /** Report a "view", "cart" or "remove_from_cart" of a product. Resolves once it counts in the lists. */
  const track = (event, product) => send(newEvent(event, product)).catch(warn);

  function reportClick(product, recommendationId) {
    if (!consented) return;
    const click = { ...newEvent("view", product), recommendation_id: recommendationId };
    saveState({ click });
    send(click).catch(warn);
  }

  /** If a click led here, its event is sent again in place of a new view. That counts once, and the first may be lost. */
  function reportPageView() {
    if (!consented || !context.product || viewedProduct === context.product) return;
    viewedProduct = context.product;
    const { click } = state;
    const clicked = click?.product_id === String(viewedProduct) && serverTime() - Date.parse(click.time) < CLICK_TO_PAGE_MS;
    saveState({ click: undefined });
    return send(clicked ? click : newEvent("view", viewedProduct)).catch(warn);
  }

  // Lists

  /** Fill every placement, after changing the page's `product`, `cart` or `category`. Calls in one turn share a request. */
  function show(changes = {}) {
    Object.assign(context, changes);
    scheduledFill ??= pageReady.then(() => {
      scheduledFill = undefined;
      return (latestFill = fill().catch(warn));
    });
    return scheduledFill.then(reportPageView);
  }

  let fills = 0;

  async function fill() {
    const slots = [...document.querySelectorAll("[data-cartgraph]")];
    if (!slots.length) return;
    const thisFill = ++fills;
    const request = {
      placements: [...new Set(slots.map((slot) => slot.dataset.cartgraph))],
      ...Object.fromEntries(Object.entries(context).filter(([, value]) => value)),
    };
    const customer = options.customer || state.visitor;
    const { lists } = await post("page", { ...request, customer }).catch((error) => {
      if (error.status !== 403 || !customer) throw error;
      warn(error); // such as an expired signature; the anonymous lists are better than none
      return post("page", request);
    });
    if (thisFill !== fills) return; // a later request has overtaken this one
    for (const slot of slots) render(slot, lists.find((list) => list.placement === slot.dataset.cartgraph));
  }

  function render(slot, list) {
    const rows = element("ul", { className: "cartgraph-list" });
    for (const item of list.items) {
      const row = element("li", {}, slot.querySelector("template")?.content.cloneNode(true) ?? defaultCard());
      row.dataset.product = item.product_id;
      fillCard(row, item);
      const onClick = (event) => {
        if (event.button <= 1 && event.target.closest("a")) reportClick(item.product_id, list.recommendation_id);
      };
      row.addEventListener("click", onClick);
      row.addEventListener("auxclick", onClick); // the middle button opens a new tab
      rows.append(row);
    }
    slot.querySelector(".cartgraph-list")?.remove();
    slot.append(rows);
    slot.hidden = !list.items.length;
    slot.dispatchEvent(new CustomEvent("cartgraph:shown", { bubbles: true, detail: list }));
  }

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function defaultCard() {
    const parts = Object.entries({ image: "img", name: "strong", price: "span", reason: "small" }).map(([field, tag]) => {
      const part = element(tag, tag === "img" ? { alt: "", loading: "lazy" } : {});
      part.dataset.field = field;
      return part;
    });
    const card = element("a", { className: "cartgraph-card" }, ...parts);
    card.dataset.field = "url";
    return card;
  }

  /** Put an item's values into the elements that have `data-field`. They go in as text, never as HTML. */
  function fillCard(card, item) {
    const values = { ...item, name: item.name ?? item.product_id, price: formatPrice(item.price) };
    const link = options.productUrl?.replace("{product}", encodeURIComponent(item.product_id)) ?? item.url;
    for (const part of card.querySelectorAll("[data-field]")) {
      const { field } = part.dataset;
      if (field === "url") {
        if (isWebAddress(link)) part.href = link;
      } else if (field === "image") {
        if (isWebAddress(item.image)) part.src = item.image;
        else part.remove();
      } else {
        part.textContent = values[field] ?? "";
      }
    }
  }

  function isWebAddress(address) {
    try {
      return Boolean(address) && ["http:", "https:"].includes(new URL(address, document.baseURI).protocol);
    } catch {
      return false;
    }
  }

  function formatPrice(price) {
    const format = options.currency ? { style: "currency", currency: options.currency } : { minimumFractionDigits: 2 };
    return price?.toLocaleString(document.documentElement.lang || undefined, format);
  }

  // Start

  /** Waits for the page's other deferred scripts, so that their consent and cart are in the first request. */
  const pageReady = new Promise((resolve) => {
    if (document.readyState === "complete" || (document.readyState === "interactive" && !script.defer)) resolve();
    document.addEventListener("DOMContentLoaded", resolve);
    window.addEventListener("load", resolve);
  });

  if (document.adoptedStyleSheets) {
    const sheet = new CSSStyleSheet(); // unlike a <style> element, this needs no exception in a page's security policy
    sheet.replaceSync(STYLE);
    document.adoptedStyleSheets = [sheet, ...document.adoptedStyleSheets];
  }
  // The Back button restores a page as it was, from before the shopper's latest views.
  window.addEventListener("pageshow", (event) => {
    if (!event.persisted) return;
    state = {};
    if (consented) loadState();
    show();
  });
  window.cartgraph = { consent, show, track, visitorId: () => visitorId().catch((error) => warn(error) ?? null) };
  show();
  if (options.consent === "true") consent(true);
})();
