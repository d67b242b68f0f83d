// The bar above the page, which shows errors.

import { byId, el, fill, preservingFocus, withCode } from "./dom.js";

/** Shows an error's message, with a button that calls `retry` if that is given. */
export function showError(error, retry) {
  const button = retry && el("button", { onclick: retry, "data-key": "retry" }, "Try again");
  preservingFocus(() => fill(byId("error"), el("p", {}, withCode(error.message)), button));
  byId("error").hidden = false;
}

export function hideError() {
  byId("error").hidden = true;
}
