"""Reading lists: for_you.cypher against `RETURN 1`, `cartgraph recommend ID` against importing the driver, and live.

    python -m benchmarks.reads [--events 100000] [--model nacf] [--reads 3000]

The shop is simulated. for_you.cypher is timed again while another process publishes a different model's lists.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from cartgraph.cypher import query
from cartgraph.graphstore.lists import list_reader
from cartgraph.loaders.simulated import simulate
from cartgraph.shop.ingest.pipeline import load_events, load_products
from cartgraph.shop.serving.recommend import recommend
from cartgraph.shop.training.publish import publish
from cartgraph.shop.training.train import train
from cartgraph.shop.workspace import Workspace


def compare(title: str, jobs: dict[str, Callable[[], object]], rounds: Iterable[int], percentile: int) -> None:
    """Time the jobs in turn, so that noise falls on all alike, and print each against the first."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in rounds:
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            seconds[name].append(time.perf_counter() - started)
    figures = {name: 1000 * np.percentile(values, percentile) for name, values in seconds.items()}
    print(f"{title}, percentile {percentile}")
    for name, figure in figures.items():
        print(f"  {name:<32}{figure:9.2f} ms {figure / next(iter(figures.values())):6.2f} times")


def measure(workspace: Workspace, events: int, model: str, reads: int) -> None:
    shop = simulate(events=events)
    load_products(workspace, shop.products)
    load_events(workspace, shop.events)
    train(workspace, model, sampler="memory")
    publish(workspace)
    store, pick = workspace.store, random.Random(0).choice
    customers, products = list_reader.customers(store), shop.products["product_id"].tolist()

    def for_you(customer: object) -> object:
        return store.driver.execute_query(query("for_you"), customer=customer)

    stored = {
        "RETURN 1": lambda: store.driver.execute_query("RETURN 1"),
        "for_you (target 3)": lambda: for_you(pick(customers)),
        "for_you, a stranger": lambda: for_you("stranger"),
        "for_you, filtered": lambda: for_you({"id": pick(customers), "max_price": 20}),
    }
    live = {
        "RETURN 1": stored["RETURN 1"],
        "a cart of three": lambda: recommend(workspace, cart=[pick(products) for _ in range(3)]),
        "a customer": lambda: recommend(workspace, pick(customers), live=True),
    }
    compare("Warming up", stored, range(reads), 95)
    compare("Stored lists", stored, range(reads), 95)
    compare("Live lists, as DataFrames", live, range(reads // 10), 95)

    cartgraph = [str(Path(sys.executable).with_name("cartgraph")), "--quiet", "--home", str(workspace.home)]
    people = {unlisted: id for id, _, unlisted in list_reader.stored_lists(store, customers, 1)}
    kinds = {False: "recommend ID (target 2)", True: "the same, with no stored list"}
    commands = {
        "import neo4j": [sys.executable, "-c", "import neo4j"],
        **{kinds[unlisted]: [*cartgraph, "recommend", id] for unlisted, id in sorted(people.items())},
    }
    runs = {name: partial(subprocess.run, line, check=True, capture_output=True) for name, line in commands.items()}
    compare("Commands", runs, range(7), 50)

    train(workspace, "popular")
    with subprocess.Popen([*cartgraph, "publish"], stdout=subprocess.DEVNULL) as publisher:
        while publisher.poll() is None and not store.read("MATCH (shop:Cartgraph) RETURN shop.publishing")[0][0]:
            time.sleep(0.05)
        compare("Stored lists during a publish", stored, takewhile(lambda _: publisher.poll() is None, count()), 95)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--model", default="nacf")
    parser.add_argument("--reads", type=int, default=3000)
    options = parser.parse_args()
    os.environ.pop("NEO4J_URI", None)  # the commands must use the same managed server
    with tempfile.TemporaryDirectory() as home, Workspace(home) as workspace:
        assert workspace.server
        try:
            measure(workspace, **vars(options))
        finally:
            workspace.server.stop()


if __name__ == "__main__":
    main()
