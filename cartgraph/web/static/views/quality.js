// The backtest in plain words: whether each kind of list beats its simple alternative.

import { el } from "../dom.js";
import { ago, percent, words } from "../format.js";
import { hint, section, table } from "./components.js";

const LIST_NAMES = {
  customers: "Customers’ lists",
  visitors: "Visitors’ lists",
  carts: "Cart suggestions",
  together: "“Bought together” lists",
  also_viewed: "“Also viewed” lists",
  similar: "“Similar” lists",
};
const BASELINE_NAMES = {
  popular: "showing the best sellers",
  trending: "showing what is trending",
  "buy-again": "showing people what they already chose",
  "co-occurrence": "counting which products go together",
  content: "matching names and attributes",
  "tifu-knn": "repeating recent baskets",
};
// K stands for the length of the list.
const METRIC_NAMES = {
  ndcg: "Ranking quality of the top K",
  recall: "Purchases found in the top K",
  precision: "Rows of the top K that were bought",
  hit_rate: "People who bought from their top K",
  f: "Balance of purchases found and rows bought",
  coverage: "Catalogue shown in someone’s top K",
};

const baselineName = (name) => BASELINE_NAMES[name] ?? (name ? `the simple model “${name}”` : "an alternative");

export function qualitySection({ model, kinds, backtest }, shop) {
  const sentences = Object.entries(kinds).map(([kind, result]) => el("li", {}, verdictSentence(kind, result)));
  return section(
    "Do the lists beat simple alternatives?",
    { note: `${model}, published ${ago(shop.published)}` },
    sentences.length
      ? el("ul.verdicts", {}, sentences)
      : hint("No verdict is recorded for these lists. `cartgraph run` tests each kind on your latest events."),
    shop.simulated && hint("The shop is simulated, so these results say nothing about a real one."),
    figures(backtest),
  );
}

function verdictSentence(kind, { verdict, baseline, published, score, baseline_score: baselineScore }) {
  const [lists, alternative] = [el("strong", {}, LIST_NAMES[kind] ?? words(kind)), baselineName(baseline)];
  const margin = baselineScore > 0 ? `, by ${percent(Math.abs(score / baselineScore - 1))}` : "";
  const [tone, badge, text] = {
    better: ["good", "Yes", ` beat ${alternative}${margin}.`],
    worse: ["warning", "No", ` lost to ${alternative}${margin}.`],
    "no clear difference": ["neutral", "Level", ` are about as good as ${alternative}.`],
  }[verdict] ?? ["neutral", "Unknown", ` have too few cases to compare with ${alternative}.`];
  return [
    el(`span.badge.${tone}`, {}, badge),
    el("p", {}, lists, text, published === baseline && " That is served instead."),
  ];
}

/** The customers' backtest, with a row for each metric and a column for each model. */
function figures(backtest) {
  const models = Object.keys(backtest);
  const row = (metric) => {
    const [name, k] = metric.split("@");
    const label = METRIC_NAMES[name]?.replace("K", k ?? "rows") ?? words(metric);
    return [el("span", { title: metric }, label), ...models.map((model) => percent(backtest[model][metric] ?? 0))];
  };
  const rows = Object.keys(backtest[models[0]] ?? {}).map(row);
  const summary = el("summary", {}, "The figures for customers’ lists");
  return rows.length > 0 && el("details.more", { "data-state": "figures" }, summary, table(["", ...models], rows));
}
