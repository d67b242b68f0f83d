"""Lists over HTTP under load from wrk, against a hand-written FastAPI route over the README's query.

    python -m benchmarks.http_reads [--home HOME] [--conditions rest posting rules] [--seconds 5] [--rounds 3]

Both servers listen on loopback, and wrk keeps 16 connections busy with random ids. The first round finds the caches
empty and is shown apart; the other figures are medians of the rounds after it. Last, one connection compares a page of
three placements with each of them alone.

The shop is simulated (--events, --products, --model), unless --home names one that has lists. `posting` adds views to
that shop and `rules` replaces its rules, so give them a copy.
"""

import argparse
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import pandas as pd

from cartgraph import Shop
from cartgraph.core.request import NO_FILTERS
from cartgraph.graphstore.lists import list_reader
from cartgraph.loaders.simulated import simulate

BASELINE = "hand-written route"
CONNECTIONS, REQUESTS_PER_FILE, POSTS_PER_SECOND = 16, 200_000, 5
PAGE = ["similar", "together", "for_you"]


class Figures(NamedTuple):
    """One run of wrk."""

    rate: float  # requests a second
    median_ms: float
    p99_ms: float
    errors: int


class Workload(NamedTuple):
    """A server's address, and a file of requests to draw from."""

    url: str
    requests: Path

    def run(self, seconds: int, connections: int = CONNECTIONS) -> Figures:
        script, seed = Path(__file__).with_name("wrk.lua"), random.randrange(2**31)
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", str(script)]
        command = ["wrk", *options, self.url, "--", str(self.requests), str(seed)]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return Figures(**json.loads(output.splitlines()[-1]))


@contextmanager
def cartgraph_server(shop: Shop, workers: int | None) -> Iterator[str]:
    """Run `cartgraph serve`, and yield its address."""
    command = [sys.executable, "-m", "cartgraph", "--quiet", "--home", str(shop.home), "serve", "--port", "0"]
    command += ["--host", "127.0.0.1", *(["--workers", str(workers)] if workers else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@contextmanager
def baseline_server(shop: Shop) -> Iterator[str]:
    """Run baseline_route.py under uvicorn, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        command = [sys.executable, "-m", "uvicorn", "benchmarks.baseline_route:app", "--log-level", "warning"]
        environment = os.environ | shop.address().variables()
        descriptor, port = listener.fileno(), listener.getsockname()[1]
        with subprocess.Popen([*command, "--fd", str(descriptor)], env=environment, pass_fds=[descriptor]) as server:
            try:
                with closing(HTTPConnection("127.0.0.1", port)) as connection:
                    connection.request("GET", "/recommend?customer=nobody")
                    assert connection.getresponse().status == 200
                yield f"http://127.0.0.1:{port}/"
            finally:
                server.terminate()


@contextmanager
def posting(url: str, customers: Sequence[str], products: Sequence[str]) -> Iterator[None]:
    """Meanwhile, post random customers' views, one a request."""
    finished = threading.Event()

    def post() -> None:
        with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
            while not finished.wait(1 / POSTS_PER_SECOND):
                view = {"customer_id": random.choice(customers), "product_id": random.choice(products), "event": "view"}
                body = json.dumps({"events": [view | {"time": datetime.now(UTC).isoformat()}]})
                connection.request("POST", "/api/events", body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                text = response.read()
                assert response.status == 200, text

    (poster := threading.Thread(target=post)).start()
    try:
        yield
    finally:
        finished.set()
        poster.join()


@contextmanager
def rules_in_force(shop: Shop, products: Sequence[str]) -> Iterator[None]:
    """Meanwhile, block 50 random products, boost 50 and pin one."""
    actions = ["block"] * 50 + ["boost"] * 50 + ["pin"]
    shop.load_rules(pd.DataFrame({"action": actions, "target": random.sample(products, len(actions))}), complete=True)
    try:
        yield
    finally:
        shop.load_rules(pd.DataFrame({"action": [], "target": []}), complete=True)


def compare(title: str, workloads: dict[str, Workload], seconds: int, rounds: int) -> None:
    """Run the workloads in turn, so that noise falls on all alike, and print each against the baseline."""
    runs = [{name: workload.run(seconds) for name, workload in workloads.items()} for _ in range(rounds + 1)]
    print(f"{title:<24}{'a second':>10}{'times':>8}{'p99 ms':>9}{'errors':>8}{'first round, times':>20}")
    for name in workloads:
        first, *later = (run[name] for run in runs)
        ratio = median(run[name].rate / run[BASELINE].rate for run in runs[1:])
        rate, p99 = median(one.rate for one in later), median(one.p99_ms for one in later)
        errors, cold = sum(run[name].errors for run in runs), first.rate / median(run[BASELINE].rate for run in runs)
        print(f"  {name:<22}{rate:10.0f}{ratio:8.2f}{p99:9.1f}{errors:8}{cold:20.2f}", flush=True)


def compare_page(workloads: dict[str, Workload], seconds: int, rounds: int) -> None:
    """Print the median time of one request at a time. The last workload is the page, and the others its lists."""
    runs = [{name: workload.run(seconds, 1).median_ms for name, workload in workloads.items()} for _ in range(rounds)]
    *alone, page = workloads
    times = {name: median(run[name] for run in runs) for name in workloads}
    print("A product page for a customer, one request at a time")
    for name, milliseconds in times.items():
        print(f"  {name:<32}{milliseconds:8.1f} ms")
    print(f"  The page takes {times[page] / max(times[name] for name in alone):.2f} times as long as its slowest list")


def measure(shop: Shop, options: argparse.Namespace, folder: Path) -> None:
    customers, products = list_reader.customers(shop.store), list_reader.qualifying(shop.store, NO_FILTERS)

    def workload(url: str, name: str, lines: Iterator[str]) -> Workload:
        (path := folder / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")
        return Workload(url, path)

    def gets(path: str, key: str, values: Sequence[object], **more: str) -> Iterator[str]:
        return (f"{path}?{urlencode({key: value, **more}, doseq=True)}" for value in values)

    def pages(placements: list[str]) -> Iterator[str]:
        for _ in range(REQUESTS_PER_FILE // 10):
            context = {"customer": random.choice(customers), "product": random.choice(products)}
            yield "/api/page\t" + json.dumps({"placements": placements, **context})

    carts = [random.sample(products, 2) for _ in range(REQUESTS_PER_FILE)]
    with cartgraph_server(shop, options.workers) as url, baseline_server(shop) as baseline:
        workloads = {
            BASELINE: workload(baseline, "baseline", gets("/recommend", "customer", customers)),
            "a stored list": workload(url, "stored", gets("/api/recommend", "customer", customers, live="false")),
            "/api/similar": workload(url, "similar", gets("/api/similar", "product", products)),
            "/api/recommend": workload(url, "live", gets("/api/recommend", "customer", customers)),
            "a cart of two": workload(url, "carts", gets("/api/recommend/cart", "product", carts)),
        }
        workloads[BASELINE].run(options.seconds)  # for the JVM to compile its hot code
        conditions = {
            "rest": ("At rest", nullcontext()),
            "posting": ("While events are posted", posting(url, customers, products)),
            "rules": ("With rules in force", rules_in_force(shop, products)),
        }
        for name in options.conditions:
            title, condition = conditions[name]
            with condition:
                compare(title, workloads, options.seconds, options.rounds)
        lists = {" + ".join(names): names for names in [*([name] for name in PAGE), PAGE]}
        page_workloads = {name: workload(url, name, pages(names)) for name, names in lists.items()}
        compare_page(page_workloads, max(options.seconds // 2, 1), options.rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--products", type=int)
    parser.add_argument("--model", default="nacf")
    parser.add_argument("--conditions", nargs="*", choices=["rest", "posting", "rules"], default=["rest"])
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for name in ("NEO4J_URI", "CARTGRAPH_TOKEN", "CARTGRAPH_PUBLIC_KEY"):
        os.environ.pop(name, None)
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder, Shop(options.home or Path(folder, "home")) as shop:
        if options.home:
            measure(shop, options, Path(folder))
            return
        try:
            tables = simulate(events=options.events, products=options.products)
            shop.load_products(tables.products)
            shop.load_events(tables.events)
            shop.train(options.model, sampler="memory")
            shop.publish()
            measure(shop, options, Path(folder))
        finally:
            shop.db_stop()


if __name__ == "__main__":
    main()
