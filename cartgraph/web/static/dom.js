// Builds and replaces elements. A string always becomes a text node, so nothing from a shop is ever parsed as HTML.

export const byId = (id) => document.getElementById(id);

const isPresent = (value) => value !== null && value !== undefined && value !== false;

/** `el("a.row", {href, onclick}, "text", child, [more])`. A null or false attribute or child is left out. */
export function el(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

/** Replaces an element's children, which are given as for `el`. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isPresent));
}

/** Sets the parts of a sentence that are between backticks as code. */
export const withCode = (sentence) => sentence.split("`").map((part, i) => (i % 2 ? el("code", {}, part) : part));

/** The URL if it is http or https, and otherwise null, so that a catalogue cannot supply a script as a link. */
export const webUrl = (url) => (/^https?:\/\//i.test(url) ? url : null);

const withKey = (key) => [...document.querySelectorAll(`[data-key="${CSS.escape(key)}"]`)];

/**
 * Calls `render`, and then gives the focus back to the element in the same position among those with its `data-key`.
 * If none is left, the focus goes to the first with the key in `data-next`, or else to the heading.
 */
export function preservingFocus(render) {
  const focused = document.activeElement;
  const { key = "", next = "" } = focused.dataset;
  const position = withKey(key).indexOf(focused);
  render();
  if (focused.isConnected) return;
  const successor = withKey(key)[position] ?? withKey(key).at(-1) ?? withKey(next)[0] ?? byId("title");
  successor.focus({ preventScroll: true });
}

/**
 * Calls `render`, and then restores the scroll position and open state of each element with the same `data-state`.
 * A new one with `data-reveal` is brought into view, since on a phone it may be far from what the user pressed.
 */
export function preservingState(render) {
  const stateful = () => [...document.querySelectorAll("[data-state]")];
  const states = new Map(stateful().map(({ dataset, open, scrollTop }) => [dataset.state, { open, scrollTop }]));
  render();
  for (const element of stateful()) {
    const state = states.get(element.dataset.state);
    if (state) Object.assign(element, state);
    else if ("reveal" in element.dataset) element.closest("section").scrollIntoView();
  }
}
