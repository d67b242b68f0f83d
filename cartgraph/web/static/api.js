// Calls the server, and asks for the token when it wants one.

import { byId } from "./dom.js";

const answers = new Map();
let login = null;

/** An answer is kept until `forget`, so that choosing a row or expanding a node fetches only what is new. */
export function get(path, parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const address = `${path}?${new URLSearchParams(pairs.filter(([, value]) => value !== undefined))}`;
  if (!answers.has(address)) {
    const answer = call(address).then((response) => response.json());
    answer.catch(() => answers.delete(address));
    answers.set(address, answer);
  }
  return answers.get(address);
}

export const forget = () => answers.clear();

export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });

async function call(address, options = {}) {
  const headers = { "Content-Type": "application/json" };
  const token = sessionStorage.getItem("token");
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(`api/${address}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer; check that `cartgraph serve` is running.");
  });
  if (response.status === 401) {
    if (token === sessionStorage.getItem("token")) await (login ??= askForToken().finally(() => (login = null)));
    return call(address, options);
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered ${response.status}; its output says why.`);
}

function askForToken() {
  const dialog = byId("login");
  const input = dialog.querySelector("input");
  input.value = "";
  dialog.showModal();
  return new Promise((resolve) => {
    // A header can hold nothing else, and nor can a token.
    dialog.onclose = () => resolve(sessionStorage.setItem("token", input.value.replace(/[^ -~]/g, "")));
  });
}
