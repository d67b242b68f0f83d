// Builds elements and words values. A string always becomes a text node, so nothing from a shop is ever parsed as HTML.

export const byId = (id) => document.getElementById(id);

/** `el("a.row", {href, onclick}, "text", child, [more])`. Attributes and children that are null or false are left out. */
export function el(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (present(value)) element.setAttribute(name, value);
  }
  fill(element, children);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
}

/** Redraws the page, and leaves the focus and the scroll bars on the elements with the same `data-key`. */
export function keepingPlace(redraw) {
  const keyed = () => [...document.querySelectorAll("[data-key]")];
  const focused = document.activeElement.dataset.key;
  const scrolled = new Map(keyed().map((element) => [element.dataset.key, element.scrollTop]));
  redraw();
  for (const element of keyed()) {
    element.scrollTop = scrolled.get(element.dataset.key) ?? 0;
    if (element.dataset.key === focused) element.focus({ preventScroll: true });
  }
}

const present = (value) => value !== null && value !== undefined && value !== false;

export const whole = (number) => number.toLocaleString("en");
export const percent = (share) => `${(100 * share).toFixed(Math.abs(share) < 0.1 ? 1 : 0)}%`;
export const price = (amount) => amount?.toFixed(2);
export const day = (iso) => iso?.slice(0, 10).replaceAll("-", "\u2011"); // hyphens that do not break
export const words = (name) => name.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ").toLowerCase();
export const listed = (...parts) => parts.filter(Boolean).join(" · ");
