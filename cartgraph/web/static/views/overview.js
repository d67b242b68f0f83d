// The owner's view: what needs attention, whether the lists are any good, what they earn, and what was loaded.

import { el, withCode } from "../dom.js";
import { ago, counted, day, dayAndTime, daysSince, money, number, percent, words } from "../format.js";
import { keyOf, readNeighbourhood } from "../graph/subgraph.js";
import { bars, chips, hint, nextStep, section, table } from "./components.js";
import { qualitySection } from "./quality.js";

const DEFAULT_HOPS = 1;
const LOADS_SHOWN = 5;
const STALE_DAYS = 3;

export async function overview(context) {
  const { route, get, shop } = context;
  const [status, suggestions, rules, placements, loads] = await Promise.all([
    get("status"),
    get("search"),
    get("rules"),
    get("placements"),
    get("loads"),
  ]);
  const bestSellers = suggestions.filter((node) => node.kind === "Product");
  const ids = bestSellers.map((product) => product.id);
  return {
    title: "Overview",
    subtitle:
      ids.length > 0 && "The picture shows the best sellers and what surrounds them. Click a node to expand it.",
    graph: {
      subgraph: await readNeighbourhood(context, "Product", ids, route.hops ?? DEFAULT_HOPS),
      starts: bestSellers.map(keyOf),
      isExpandable: true,
      defaultHops: DEFAULT_HOPS,
    },
    panel: el(
      "div.stack",
      { "data-state": "overview" },
      tiles(status, shop),
      attentionSection(problems(shop, status, rules, loads)),
      status.published && qualitySection(status.published, shop),
      status.published && placementSection(placements),
      loads.length > 0 && loadSection(loads, shop),
      suggestions.length > 0 && section("Start with", {}, chips(suggestions)),
      graphCounts(status),
    ),
  };
}

function tiles({ nodes, events, latest_event: latest }, { timezone }) {
  const tile = (name, value) => el("div", {}, el("dt", {}, name), el("dd", {}, value));
  return el(
    "dl.tiles",
    {},
    tile("customers", number(nodes.Customer)),
    tile("products", number(nodes.Product)),
    tile("events", number(Object.values(events).reduce((sum, count) => sum + count, 0))),
    latest && tile("latest event", day(latest, timezone)),
  );
}

/** A sentence for each thing that someone should do or know, with the command that mends it. */
function problems(shop, status, rules, loads) {
  const { latest_event: latest, writer, unfinished } = status;
  const isOld = (time) => !shop.simulated && time && daysSince(time) > STALE_DAYS;
  const isTrainedOnly = !shop.published && shop.has_events && status.last_trained;
  const idleRules = rules.filter((rule) => rule.in_force && !rule.products);
  const interrupted = [
    unfinished === "publish" && "A publish was cut short. Run `cartgraph publish` to finish it.",
    unfinished === "restore" && "A restore was cut short. Run `cartgraph db restore --replace FILE` to finish it.",
    ...loads.map(({ id, status }) => [
      status === "unfinished" && `Load ${id} was cut short. Load its file again, or run \`cartgraph unload ${id}\`.`,
      status === "unloading" && `Load ${id} is half taken back. Run \`cartgraph unload ${id}\` to finish.`,
    ]),
  ];
  return [
    // While a job runs, its work looks unfinished.
    writer ? `The graph is being written now, by ${writer}.` : interrupted,
    isTrainedOnly ? "A model is trained, but its lists are not published. Run `cartgraph publish`." : nextStep(shop),
    isOld(shop.published) && `The lists were published ${ago(shop.published)}. Run \`cartgraph run\` every night.`,
    isOld(latest) && `The latest event was ${ago(latest)}. Load newer ones with \`cartgraph load events FILE\`.`,
    idleRules.length > 0 && `No product is affected by ${counted(idleRules.length, "rule")}. See \`cartgraph rules\`.`,
  ]
    .flat(Infinity)
    .filter(Boolean);
}

function attentionSection(sentences) {
  const items = sentences.map((sentence) => el("li", {}, withCode(sentence)));
  return items.length > 0 && section("Needs attention", {}, el("ul.problems", {}, items));
}

function placementSection(placements) {
  const row = ({ placement, shown, clicks, orders, revenue }) => [
    placement,
    number(shown),
    number(clicks) + (shown ? ` (${percent(clicks / shown)})` : ""),
    number(orders),
    money(revenue),
  ];
  const content = placements.length
    ? [
        table(["Placement", "Shown", "Clicks", "Orders", "Revenue"], placements.map(row)),
        hint("A sale is credited to the last click, which need not have caused it. `cartgraph impact` measures that."),
      ]
    : hint("No list has been shown in the shop yet. Pages get theirs from `POST /api/page`; see docs/storefront.md.");
  return section("Clicks and sales by placement", { note: "all time" }, content);
}

function loadSection(loads, { timezone }) {
  const row = ({ id, time, kind, source, rows }) => [
    `${kind} from ${source}`,
    el("time", {}, dayAndTime(time, timezone)),
    number(rows),
    id,
  ];
  const latest = table(["Loaded", "Time", "Rows", "Id"], loads.slice(0, LOADS_SHOWN).map(row));
  return section("Latest loads", { note: `times in ${timezone}` }, latest);
}

function graphCounts({ nodes, relationships }) {
  const chart = (title, counts) => {
    const rows = Object.entries(counts).filter(([, count]) => count);
    return [
      el("h3", {}, title),
      bars(
        rows.map(([name, count]) => [words(name), count]),
        number,
      ),
    ];
  };
  return el(
    "details.more",
    { "data-state": "counts" },
    el("summary", {}, "What the graph holds"),
    chart("Nodes", nodes),
    chart("Relationships", relationships),
  );
}
