"""NACF's experiments: Tables 4 to 7 and the studies of figures 4 to 6, as means over seeds.

    python -m benchmarks.papers.nacf DATA/lastfm --out runs/lastfm

The folder is in KGCN's public layout (Last.FM, MovieLens-20M or Dianping-Food), and is loaded into Neo4j. It may
instead be a snapshot of that graph, which `--save-snapshot` writes, and then no database is needed.
"""

import argparse
import logging
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.papers import runs
from benchmarks.papers.peers import Peer
from cartgraph.core.data.graph import Graph
from cartgraph.core.model import FitOptions
from cartgraph.core.runtime.progress import log
from cartgraph.evaluation.backtest import Trial, make_trials
from cartgraph.evaluation.options import BacktestOptions
from cartgraph.evaluation.splits import Split, at_random
from cartgraph.evaluation.studies import study_trials
from cartgraph.models.registry import make_model
from cartgraph.shop.workspace import Workspace

# Table 3, by the file that holds each data set's interactions.
LARGE = {"dimension": 32, "hops": 2, "batch": 1024, "rate": 2e-2}
TABLE_3: dict[str, dict[str, Any]] = {"user_artists.dat": {}, "ratings.csv": LARGE, "ratings_final.txt": LARGE}
PEERS: dict[str, dict[str, Any]] = {
    "SVD": {"n_factors": 8, "n_epochs": 50, "lr_all": 0.01},
    "FM": {},
    "BPR": {},
    "CKE": {"kg_embedding_size": 16},
    "RippleNet": {"embedding_size": 16, "n_memory": 16},
    "KGCN": {},
}
PARTS = {
    "table4": "Table 4 and figure 4: the models",
    "dimension": "Table 5: dimension",
    "neighbours": "Table 6: K",
    "hops": "Table 7: hops",
    "data": "Figure 5: less training data",
    "attention": "Figure 6: attention",
}
PLAN = BacktestOptions(k=(1, 2, 5, 10, 20, 50, 100), groups=("all",), resamples=0)


def main() -> None:
    options = runs.parser(__doc__, list(PARTS))
    options.add_argument("folder", type=Path)
    options.add_argument("--save-snapshot", type=Path, metavar="FOLDER")
    options.add_argument("--sampler", choices=["cypher", "memory"], default="cypher", help="a snapshot's is memory")
    args = options.parse_args()
    source = next((name for name in TABLE_3 if (args.folder / name).exists()), None)
    if (args.folder / "snapshot.json").exists():
        experiments(Graph.load(args.folder), (args.folder / "source.txt").read_text(), None, args)
    elif source:
        through_neo4j(source, args)
    else:
        options.error(f"{args.folder} holds no snapshot, and none of {', '.join(TABLE_3)}")


def through_neo4j(source: str, args: argparse.Namespace) -> None:
    from cartgraph.graphstore.graph_reader import read_graph
    from cartgraph.graphstore.sampler import CypherSampler

    with runs.loaded(partial(load, args.folder / source)) as workspace:
        graph = read_graph(workspace.store)
        if args.save_snapshot:
            graph.save(args.save_snapshot)
            (args.save_snapshot / "source.txt").write_text(source)
        experiments(graph, source, partial(CypherSampler, workspace.store) if args.sampler == "cypher" else None, args)


def load(interactions: Path, workspace: Workspace) -> None:
    """As the paper does, keep only the items that the knowledge graph has."""
    from cartgraph.shop.ingest.input_tables import read_events
    from cartgraph.shop.ingest.pipeline import load_events, load_products, load_triples

    items = interactions.with_name("item_index2entity_id.txt")
    if interactions.name == "ratings_final.txt":
        load_events(workspace, interactions)
        load_triples(workspace, interactions.with_name("kg_final.txt"))
        return
    load_products(workspace, items)
    load_triples(workspace, interactions.with_name("kg.txt"))
    pairs = read_events(workspace, interactions)[["customer_id", "product_id"]]
    known = pd.read_csv(items, sep="\t", header=None, dtype=str)[0]
    load_events(workspace, pairs[pairs["product_id"].isin(known)], event="purchase")


def experiments(graph: Graph, source: str, sampler: Any, args: argparse.Namespace) -> None:
    print(
        f"Table 2: {len(graph.customers):,} users, {len(graph.products):,} items, {2 * len(graph.events):,} labelled "
        f"pairs, {graph.first_customer:,} entities, {len(graph.predicates)} relations, {len(graph.triples):,} triples"
    )
    splits = {seed: at_random(graph, seed) for seed in args.seeds}
    for part in args.parts:
        found = [
            runs.measured(split, trial, FitOptions(seed, sampler=sampler), PLAN, args.out)
            for seed, split in splits.items()
            for trial in trials(part, split, seed, TABLE_3[source], args.peers)
            if not args.only or trial.model.name in args.only
        ]
        runs.print_means(PARTS[part], found, ["auc", "accuracy", "f1", "recall@20", "precision@10", "ndcg@10"])
        for metric in ("recall", "precision", "ndcg") if part == "table4" else ():
            runs.print_means(f"Figure 4: {metric}", found, [f"{metric}@{k}" for k in PLAN.k])


def trials(part: str, split: Split, seed: int, settings: dict[str, Any], python: Path | None) -> list[Trial]:
    validation = split.validation.pairs() if split.validation else None
    peers = {name: partial(Peer, name, python, validation, **own) for name, own in PEERS.items() if python}
    if part == "table4":
        # One hop never reaches the knowledge graph.
        deeper = [] if settings else [Trial(make_model("nacf-paper", {"hops": 2}), "hops=2")]
        paper, *others = make_trials(["nacf-paper", "nacf", "popular", "ease"], {"nacf-paper": settings})
        return [paper, *deeper, *others, *(Trial(make()) for make in peers.values())]
    ours = study_trials(part, "nacf-paper", settings, split.train, seed)
    if part != "data":
        return ours
    rivals = [partial(make_model, "popular"), *peers.values()]
    return ours + [Trial(make(), trial.variant, trial.reduced) for make in rivals for trial in ours]


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    main()
