"""KCF's protocol: 70/30 per customer, top 10, against BPR (Table 7) and over the kinds of event (Table 8).

    python -m benchmarks.papers.kcf DATA retailrocket --out runs/retailrocket
    python -m benchmarks.papers.kcf DATA ga4_store --out runs/ga4_store

The log is loaded into Neo4j and read back. `fixed` is RetailRocket's own split: one new purchase a customer.
"""

import hashlib
import logging
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.papers import runs
from benchmarks.papers.peers import Peer
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.runtime.progress import log
from cartgraph.evaluation.backtest import Trial, make_trials
from cartgraph.evaluation.options import BacktestOptions
from cartgraph.evaluation.splits import Split, fixed, per_customer
from cartgraph.evaluation.studies import study_trials
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.models.kcf.combined import PARTS as KCF_PARTS
from cartgraph.shop.ingest.pipeline import load_events, load_products
from cartgraph.shop.workspace import Workspace

PARTS = {"table7": "Table 7: the models", "table8": "Table 8: kinds of event", "fixed": "The data set's own split"}
PLAN = BacktestOptions(groups=("all",), pairs=False, resamples=0)


def main() -> None:
    options = runs.parser(__doc__, list(PARTS))
    options.add_argument("data", type=Path, help="the folder that holds the data set's")
    options.add_argument("name", choices=LOADERS)
    args = options.parse_args()
    folder = args.data / args.name
    snapshot = args.out / "snapshot"
    if not (snapshot / "snapshot.json").exists():
        with runs.loaded(partial(LOADERS[args.name], folder)) as workspace:
            read_graph(workspace.store).save(snapshot)
    graph = Graph.load(snapshot)
    for part in args.parts:
        if part == "fixed" and args.name != "retailrocket":
            continue
        found = []
        for seed in args.seeds:
            split = own_split(graph, folder) if part == "fixed" else per_customer(graph, seed)
            found += [
                runs.measured(split, trial, FitOptions(seed), PLAN, args.out)
                for trial in trials(part, split, seed, args.peers)
                if not args.only or trial.model.name in args.only
            ]
        runs.print_means(PARTS[part], found, ["ndcg@10", "recall@10", "precision@10", "hit_rate@10"])


def trials(part: str, split: Split, seed: int, python: Path | None) -> list[Trial]:
    if part == "table8":
        return study_trials("events", "kcf", {}, split.train, seed)
    # Early stopping judges by sampled negatives, and may stop too soon among many rare products; so run it out too.
    stops = {"": {}, "100 epochs": {"epochs": 100, "eval_step": 100}}
    bpr = [Trial(Peer("BPR", python, train_batch_size=4096, **own), title) for title, own in stops.items() if python]
    return [*make_trials(["kcf", *KCF_PARTS, "popular"]), *bpr]


def retailrocket(folder: Path, part: str) -> pd.DataFrame:
    rows = pd.read_csv(folder / "multibehaviour.csv.gz", dtype=str).query("split == @part")
    return pd.DataFrame(
        {
            "customer_id": rows["user"],
            # The source numbers products by first appearance, answers included, which a tie-break could exploit.
            "product_id": rows["item"].map(lambda item: hashlib.sha256(item.encode()).hexdigest()[:12]),
            "event": rows["event"].replace("buy", "purchase"),
            "time": rows["timestamp"],
        }
    )


def own_split(graph: Graph, folder: Path) -> Split:
    return fixed(graph, Histories.from_frame(retailrocket(folder, "test").drop(columns="time")))


def load_retailrocket(folder: Path, workspace: Workspace) -> None:
    load_events(workspace, retailrocket(folder, "train"))


def load_ga4_store(folder: Path, workspace: Workspace) -> None:
    load_products(workspace, folder / "products.csv")
    load_events(workspace, folder / "events.csv.gz")


LOADERS = {"retailrocket": load_retailrocket, "ga4_store": load_ga4_store}

if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    main()
