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

from cartgraph import Shop
from cartgraph.cypher import query
from cartgraph.graphstore.lists import list_reader
from cartgraph.loaders.simulated import simulate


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


def measure(shop: Shop, events: int, model: str, reads: int) -> None:
    tables = simulate(events=events)
    shop.load_products(tables.products)
    shop.load_events(tables.events)
    shop.train(model, sampler="memory")
    shop.publish()
    store, pick = shop.store, random.Random(0).choice
    customers, products = list_reader.customers(store), tables.products["product_id"].tolist()

    def for_you(customer: object) -> object:
        return store.driver.execute_query(query("for_you"), customer=customer)

    stored = {
        "RETURN 1": lambda: store.driver.execute_query("RETURN 1"),
        "for_you": lambda: for_you(pick(customers)),
        "for_you, a stranger": lambda: for_you("stranger"),
        "for_you, filtered": lambda: for_you({"id": pick(customers), "max_price": 20}),
    }
    live = {
        "RETURN 1": stored["RETURN 1"],
        "a cart of three": lambda: shop.recommend(cart=[pick(products) for _ in range(3)]),
        "a customer": lambda: shop.recommend(pick(customers), live=True),
    }
    compare("Warming up", stored, range(reads), 95)
    compare("Stored lists", stored, range(reads), 95)
    compare("Live lists, as DataFrames", live, range(reads // 10), 95)

    cartgraph = [str(Path(sys.executable).with_name("cartgraph")), "--quiet", "--home", str(shop.home)]
    people = {one.version is None: one.id for one in list_reader.customer_states(store, customers, False).values()}
    kinds = {False: "recommend ID", True: "the same, with no stored list"}
    commands = {
        "import neo4j": [sys.executable, "-c", "import neo4j"],
        **{kinds[unlisted]: [*cartgraph, "recommend", id] for unlisted, id in sorted(people.items())},
    }
    runs = {name: partial(subprocess.run, line, check=True, capture_output=True) for name, line in commands.items()}
    compare("Commands", runs, range(7), 50)

    shop.train("popular")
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
    with tempfile.TemporaryDirectory() as home, Shop(home) as shop:
        assert shop.server
        try:
            measure(shop, **vars(options))
        finally:
            shop.server.stop()


if __name__ == "__main__":
    main()
