// The HTTP client. It keeps no answers, so whatever the page shows was read after the user's last step.

import { byId } from "./dom.js";

const SLOW_MS = 4000;
const UNREACHABLE = 0; // in place of a status, when no answer came
const TEMPORARY_STATUSES = [UNREACHABLE, 502, 503, 504];

export const SLOW_MESSAGE = "There is no answer yet. Neo4j may be busy, restarting or stuck.";

/** A failed request, with the server's own sentence as its message. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.isInvalidInput = status === 422;
    this.isTemporary = TEMPORARY_STATUSES.includes(status);
  }
}

/** Makes requests that `signal` cancels. `onSlow` is called for each one that has no answer after a few seconds. */
export function createClient({ signal, onSlow = () => {} } = {}) {
  async function send(path, options) {
    const token = sessionStorage.getItem("token");
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
    const timer = setTimeout(() => signal?.aborted || onSlow(), SLOW_MS);
    const response = await fetch(`api/${path}`, { ...options, headers, signal })
      .catch(() => {
        signal?.throwIfAborted();
        throw new ApiError(UNREACHABLE, "The server does not answer; check that `cartgraph serve` is running.");
      })
      .finally(() => clearTimeout(timer));
    if (response.ok) return response;
    if (response.status === 401) {
      if (token === sessionStorage.getItem("token")) await askForToken({ wasRefused: token !== null });
      return send(path, options);
    }
    if (response.status === 403) sessionStorage.removeItem("token"); // the public key, perhaps: ask again next time
    const { detail } = await response.json().catch(() => ({}));
    throw new ApiError(response.status, detail ?? `The server answered ${response.status}; its output says why.`);
  }

  return {
    get: async (path, parameters = {}) => (await send(`${path}?${queryString(parameters)}`)).json(),
    post: async (path, body) => (await send(path, { method: "POST", body: JSON.stringify(body) })).text(),
  };
}

/** Encodes an object as a query string. An array repeats its name, and null or undefined is left out. */
export function queryString(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values ?? []].flat().map((one) => [name, one]));
  return new URLSearchParams(pairs).toString();
}

/** Opens the login dialog, unless another request has, and resolves when it closes. */
function askForToken({ wasRefused }) {
  const dialog = byId("login");
  if (!dialog.open) {
    const input = dialog.querySelector("input");
    input.value = "";
    byId("refused").hidden = !wasRefused;
    // A header can hold only printable ASCII, and so can a token.
    dialog.onsubmit = () => sessionStorage.setItem("token", input.value.replace(/[^ -~]/g, "?").trim() || "?");
    dialog.showModal();
  }
  return new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}
