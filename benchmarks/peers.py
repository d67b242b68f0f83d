"""`nacf` beside implicit, EASE and RecBole's KGCN, in one process and on the same threads.

    python -m benchmarks.peers SHARED [--parts beauty|top|kgcn] [--recbole PYTHON] [--runs 3]

It needs the extra `benchmarks`, and for KGCN a Python that has papers/requirements.txt. A time is training and ranking.
`nacf` is given more epochs until it reaches the peer's accuracy, and the time of that one fit is reported.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.papers import nacf as paper
from benchmarks.papers import runs
from benchmarks.papers.peers import Peer
from benchmarks.timing import timed
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Pairs
from cartgraph.core.model import CandidateFilter, FitOptions, Ranking
from cartgraph.evaluation.metrics import list_metrics
from cartgraph.evaluation.pairs import compact
from cartgraph.evaluation.splits import at_random
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.models.registry import make_model
from cartgraph.models.sampling.blocks import load_dgl

EPOCHS = (1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 28, 40)
ALS = {"factors": 512, "regularization": 10, "alpha": 20, "iterations": 10, "random_state": 0}


def ours(model, graph, answers, n):
    model.fit(graph, FitOptions())
    histories = graph.histories.of(answers.people)
    return model.top(histories, n, CandidateFilter(excluded=(histories.pairs(),)))


def als(graph, people, **settings):
    """Fits ALS, and returns a function that gives its lists."""
    from implicit.cpu.als import AlternatingLeastSquares

    matrix, rows = csr_matrix(graph.histories.matrix().sign()), graph.customers.rows_of(people)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
        model = AlternatingLeastSquares(**ALS | settings, num_threads=torch.get_num_threads())
        model.fit(matrix, show_progress=False)

    def lists():
        products, scores = model.recommend(rows, matrix[rows], N=10)
        return Ranking(people, graph.products, np.repeat(np.arange(len(rows)), 10), products.ravel(), scores.ravel())

    return lists


def race(title, peers, graph, answers, metric, times):
    """`peers` has, by name, a function that trains and ranks."""
    n = int(metric.partition("@")[2])

    def measure(name, work, times):
        seconds, lists = timed(work, times)
        value = list_metrics(lists, answers, [n])(np.ones(len(answers.people)))[metric]
        print(f"  {name:<20}{seconds:7.1f} s   {metric} {value:.4f}", flush=True)
        return seconds, value

    print(title)
    seconds, values = zip(*(measure(name, work, times) for name, work in peers.items()), strict=True)
    for epochs in EPOCHS:
        work = partial(ours, make_model("nacf", {"epochs": epochs}), graph, answers, n)
        if (found := measure(f"nacf, {epochs} epochs", work, 1))[1] >= max(values):
            mine = found[0] if times == 1 else timed(work, times)[0]
            print(f"  nacf is {min(seconds) / mine:.2f} times as fast")
            return
    print("  nacf did not reach it")


def beauty(shared):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, shared / "referee.py", "make", "beauty", folder], check=True)
        events, products, triples, truth = (
            pd.read_csv(Path(folder, f"{name}.csv"), dtype=str) for name in ("events", "products", "triples", "truth")
        )
    triples = triples.assign(subject_label="Product", object_label="Entity")
    triples["object"] = triples["predicate"] + ":" + triples["object"]
    return Graph.from_frames(events, products, triples), Pairs.from_ids(truth["customer_id"], truth["product_id"])


def top_ten(graph, times):
    theirs = als(graph, graph.customers, factors=128, iterations=1)
    allowed = CandidateFilter(excluded=(graph.histories.pairs(),))
    (model := make_model("nacf", {"epochs": 1})).fit(graph, FitOptions())
    mine, peer = timed(partial(model.top, graph.histories, 10, allowed), times)[0], timed(theirs, times)[0]
    print(f"The top 10 for {len(graph.customers):,} customers, in 128 dimensions: implicit {peer:.2f} s")
    print(f"  nacf {mine:.2f} s, {peer / mine:.2f} times as fast")


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, path_type=Path))
@click.option("--parts", multiple=True, type=click.Choice(["beauty", "top", "kgcn"]), default=["beauty", "top", "kgcn"])
@click.option("--recbole", type=click.Path(exists=True, path_type=Path))
@click.option("--runs", "times", default=3)
def main(shared, parts, recbole, times):
    load_dgl()  # no one's imports are timed, but for RecBole's, which has a process of its own
    graph, answers = beauty(shared)
    if "top" in parts:
        top_ten(graph, times)
    if "beauty" in parts:
        peers = {
            "ALS": lambda: als(graph, answers.people)(),
            "EASE": partial(ours, make_model("ease", {"products": len(graph.products)}), graph, answers, 10),
        }
        race("Reaching the best peer on beauty", peers, graph, answers, "ndcg@10", times)
    if "kgcn" in parts and recbole:
        with runs.loaded(partial(paper.load, next(shared.glob("data/lastfm/user_artists.dat*")))) as workspace:
            split = at_random(read_graph(workspace.store), 0)
        answers = compact(split.targets)
        kgcn = partial(ours, Peer("KGCN", recbole, split.validation.pairs()), split.train, answers, 20)
        race("Reaching KGCN on Last.FM", {"KGCN": kgcn}, split.train, answers, "recall@20", times)


if __name__ == "__main__":
    main()
