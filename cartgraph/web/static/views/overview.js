// The counts, the published model and its backtest, beside the best sellers' neighbourhood.

import { get } from "../api.js";
import { day, el, whole, words } from "../dom.js";
import { swatch } from "../look.js";
import { EMPTY, around, keyOf, nameOf } from "../picture.js";
import { linkTo } from "../place.js";
import { bars, empty, section } from "./parts.js";

export async function overview(place) {
  const [status, starters] = await Promise.all([get("status"), get("search", { q: "" })]);
  const products = starters.filter((node) => node.kind === "Product");
  const chip = (node) => el("a.button", { href: linkTo(node) }, swatch(node.kind), nameOf(node));
  const counts = (values) =>
    bars(
      Object.entries(values)
        .filter(([, n]) => n)
        .map(([name, n]) => [words(name), n]),
      whole,
    );
  return {
    title: "Overview",
    subtitle: products.length ? "The best sellers and what surrounds them. Click a node to expand it." : null,
    picture: products.length
      ? await around(
          place,
          "Product",
          products.map((node) => node.id),
          place.hops ?? 1,
        )
      : EMPTY,
    starts: products.map(keyOf),
    hops: 1,
    panel: el(
      "div.stack",
      { "data-key": "overview" },
      tiles(status),
      model(status),
      starters.length > 0 && section("Start with", null, el("div.chips", {}, starters.map(chip))),
      section("Nodes", null, counts(status.nodes)),
      section("Relationships", null, counts(status.relationships)),
    ),
  };
}

function tiles({ nodes, events, latest_event }) {
  const total = Object.values(events).reduce((sum, count) => sum + count, 0);
  const tile = (value, name) => el("div", {}, el("dt", {}, name), el("dd", {}, value));
  const figures = [
    tile(whole(nodes.Customer), "customers"),
    tile(whole(nodes.Product), "products"),
    tile(whole(total), "events"),
  ];
  return el("dl.tiles", {}, figures, latest_event && tile(day(latest_event), "latest event"));
}

function model({ published, writer, simulated }) {
  if (!published)
    return section("Model", null, empty("Nothing is published yet. Load some events, then run `cartgraph run`."));
  return section(
    "Model",
    `${published.model}, published ${age(published.age_seconds)}`,
    backtest(published),
    simulated && empty("The shop is simulated, so these figures say nothing about a real one."),
    writer && empty(`Writing now: ${writer}.`),
  );
}

function backtest({ model, backtest }) {
  const metrics = Object.keys(Object.values(backtest)[0] ?? {});
  if (!metrics.length) return empty("It has no backtest; `cartgraph run` makes one.");
  const names = Object.keys(backtest);
  const cell = (metric, name) => el(name === model ? "td.ours" : "td", {}, backtest[name][metric]?.toFixed(3));
  const row = (metric) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, words(metric)),
      names.map((name) => cell(metric, name)),
    );
  const head = el(
    "tr",
    {},
    ["backtest", ...names].map((name) => el("th", { scope: "col" }, name)),
  );
  return el("table.figures", {}, el("thead", {}, head), el("tbody", {}, metrics.map(row)));
}

function age(seconds) {
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60 });
  const [unit, length] = units.find(([, length]) => seconds >= length) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit);
}
