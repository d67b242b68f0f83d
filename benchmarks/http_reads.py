"""Lists over HTTP against the health check, with the database at rest and while another process publishes.

    python -m benchmarks.http_reads [--events 100000] [--model nacf] [--reads 1000]

The shop is simulated, unless --home names one that has lists already; that one is only read.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import count, takewhile
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from benchmarks.reads import compare
from cartgraph import Shop
from cartgraph.core.request import Filters
from cartgraph.graphstore.lists import list_reader
from cartgraph.loaders.simulated import simulate


def command(shop: Shop, *words: str) -> list[str]:
    return [sys.executable, "-m", "cartgraph", "--quiet", "--home", str(shop.home), *words]


@contextmanager
def requests(shop: Shop) -> Iterator[dict[str, Callable[[], object]]]:
    """Start `cartgraph serve`, and give the requests to time. They share one connection, as a storefront's would."""
    customers, products = list_reader.customers(shop.store), list_reader.qualifying(shop.store, Filters())
    dice = random.Random(0)

    def call(path: str, body: object = None, **parameters: object) -> None:
        address = f"{path}?{urlencode(parameters, doseq=True)}"
        method, sent = ("POST", json.dumps(body).encode()) if body else ("GET", None)
        connection.request(method, address, sent, {"Content-Type": "application/json"})
        response = connection.getresponse()
        text = response.read()
        assert response.status == 200, text

    with subprocess.Popen(command(shop, "serve", "--port", "0"), stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            with closing(HTTPConnection(urlsplit(server.stdout.readline().split()[-1]).netloc)) as connection:
                yield {
                    "health": lambda: call("/health"),
                    "a cart of three (target 10)": lambda: call(
                        "/api/recommend/cart", product=dice.sample(products, 3)
                    ),
                    "a visitor, 5 views (target 10)": lambda: call(
                        "/api/recommend/visitor", {"events": [{"product_id": id} for id in dice.sample(products, 5)]}
                    ),
                    "a customer, live": lambda: call("/api/recommend", customer=dice.choice(customers)),
                    "a customer, stored": lambda: call("/api/recommend", customer=dice.choice(customers), live=False),
                }
        finally:
            server.terminate()


def at_rest(jobs: dict[str, Callable[[], object]], reads: int) -> None:
    compare("Warming up", jobs, range(reads // 2), 95)
    compare("At rest", jobs, range(reads), 95)


def simulated(shop: Shop, events: int, model: str, reads: int) -> None:
    tables = simulate(events=events)
    shop.load_products(tables.products)
    shop.load_events(tables.events)
    shop.train(model, sampler="memory")
    shop.publish()
    shop.train(model, sampler="memory", seed=1)  # whose lists differ, so that the next publish has them all to write
    with requests(shop) as jobs:
        at_rest(jobs, reads)
        with subprocess.Popen(command(shop, "publish"), stdout=subprocess.DEVNULL) as publisher:
            compare("During a publish", jobs, takewhile(lambda _: publisher.poll() is None, count()), 95)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--model", default="nacf")
    parser.add_argument("--reads", type=int, default=1000)
    parser.add_argument("--home", type=Path)
    options = parser.parse_args()
    for name in ("NEO4J_URI", "CARTGRAPH_TOKEN"):
        os.environ.pop(name, None)
    if options.home:
        with Shop(options.home) as shop, requests(shop) as jobs:
            at_rest(jobs, options.reads)
        return
    with tempfile.TemporaryDirectory() as home, Shop(home) as shop:
        try:
            simulated(shop, options.events, options.model, options.reads)
        finally:
            shop.db_stop()


if __name__ == "__main__":
    main()
