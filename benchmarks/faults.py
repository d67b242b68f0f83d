"""Breaks a shop's nights at random moments, and checks that nothing is lost and that no reader sees a bad list.

    python -m benchmarks.faults [--kills 50] [--server-kills 6] [--seed 0]
    python -m benchmarks.faults --kills 0 --server-kills 0 --full-disks 6 --disk SMALL_FILESYSTEM

The same commands run twice on a simulated shop: undisturbed, and then with faults, each repeated until it succeeds.
After every command the two graphs must be equal. --disk names an empty filesystem of about 1 GB, which gets filled.
"""

import argparse
import logging
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from cartgraph import CartgraphError, Shop
from cartgraph.cli import main as command_line
from cartgraph.graphstore import schema
from cartgraph.loaders.simulated import simulate

SETTINGS = "\n[models.nacf]\ndimension = 8\nepochs = 2\n\n[publish]\npause = 0.3\n"
LISTS = """
UNWIND $customers AS id
RETURN id, COLLECT {
  MATCH (c:Customer {id: id}) WITH c, c.version AS version
  MATCH (c)-[r:RECOMMENDED]->(p:Product) WHERE r.version = version RETURN [r.rank, p.id, r.reason] ORDER BY r.rank
}"""
# Each command starts from a process that has its imports done, so that the faults fall on its work.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([f"cartgraph.{name}" for name in ("shop.run", "shop.load", "models.blend.model")])


def script(folder, events, model):
    """The commands of three nights, and some customers to watch."""
    shop = simulate(events, products=60)
    shop.products.to_csv(folder / "products.csv", index=False)
    first, second = int(0.7 * events), int(0.95 * events)
    for name, part in enumerate((slice(first), slice(first - 50, second), slice(second, None))):
        shop.events[part].to_csv(folder / f"{name}.csv", index=False)
    load = [["load", "events", str(folder / f"{name}.csv")] for name in range(3)]
    run = ["run", "--model", model]
    commands = [["load", "products", str(folder / "products.csv")], load[0], ["train", "--model", "nacf"], ["publish"]]
    return [*commands, load[1], run, load[2], run], shop.events["customer_id"][:first].unique()[:20].tolist()


def quietly(home, arguments):
    sys.stdout = sys.stderr = (home.parent / "output.txt").open("a")
    command_line(["--quiet", "--home", str(home), *arguments])


def begin(shop, arguments):
    process = PROCESSES.Process(target=quietly, args=(shop.home, arguments))
    process.start()
    return process


def finish(shop, arguments):
    """How long the command took."""
    process, started = begin(shop, arguments), time.monotonic()
    process.join()
    assert process.exitcode == 0, (shop.home.parent / "output.txt").read_text()[-2000:]
    return time.monotonic() - started


def graph(shop):
    """Every node and edge, less the claim's times and versions."""
    nodes = shop.store.read("MATCH (n) WHERE NOT n:Cartgraph RETURN labels(n), properties(n)")
    edges = shop.store.read("MATCH (a)-[r]->(b) RETURN [a.id, type(r), b.id], properties(r)")
    return sorted(repr((what, sorted(properties.items()))) for what, properties in nodes + edges)


def events(shop):
    found = shop.store.read("MATCH (c:Customer)-[r]->(p) UNWIND r.times AS time RETURN c.id, type(r), p.id, time")
    return set(map(tuple, found))


def lists(shop, customers):
    return {(id, repr(rows)) for id, rows in shop.store.read(LISTS, customers=customers)}


class Reader(threading.Thread):
    """Polls throughout. Every list must be one of `good`: as before the present command, or as after it."""

    def __init__(self, shop, customers, good):
        super().__init__()
        self.shop, self.customers, self.good = shop, customers, good
        self.reads, self.bad, self.done = 0, [], threading.Event()

    def run(self):
        while not self.done.wait(0.02):
            good = self.good
            with suppress(CartgraphError):  # Neo4j is down
                seen = lists(self.shop, self.customers)
                self.bad += seen - good - self.good
                self.reads += len(seen)


def strike(shop, fault, process):
    if fault == "cartgraph":
        process.kill()
    elif fault == "neo4j":
        os.kill(pid := shop.server.running().pid, 9)
        while shop.server.running() and psutil.pid_exists(pid):
            time.sleep(0.05)
        shop.address()
    else:
        filler = shop.home.parent / "filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
        process.join()
        filler.unlink()
        with suppress(CartgraphError):
            shop.store.write("MATCH (shop:Cartgraph) SET shop.format = shop.format")
            return
        shop.server.stop(seconds=5)  # as its message says
        shop.address()


def rehearse(shop, folder, faults, seed=0, size=4000, model="blend"):
    """`faults` says how many of each kind to land. Returns what happened, and raises if anything went wrong."""
    with (shop.home / "cartgraph.toml").open("a") as file:
        file.write(SETTINGS)
    (commands, watched), dice = script(folder, size, model), random.Random(seed)
    finish(shop, ["status"])
    states = [(graph(shop), events(shop), lists(shop, watched))]
    seconds = []
    for arguments in commands:
        seconds.append(finish(shop, arguments))
        states.append((graph(shop), events(shop), lists(shop, watched)))
    schema.clear(shop.store)
    shutil.rmtree(shop.home / "models")

    kinds = list(Counter(faults).elements())
    dice.shuffle(kinds)
    landed, reader = Counter(), Reader(shop, watched, states[0][2])
    reader.start()
    try:
        for step, arguments in enumerate(commands):
            (_, acknowledged, before), (expected, _, after) = states[step : step + 2]
            reader.good = before | after
            for fault in kinds[(step + 5) % len(commands) :: len(commands)]:
                longest = seconds[step]
                while True:
                    process, moment = begin(shop, arguments), dice.uniform(0, longest)
                    process.join(moment)
                    if process.is_alive():
                        break
                    longest = moment  # it was over by then
                strike(shop, fault, process)
                process.join()
                landed[f"{fault} in {arguments[0]}"] += 1
                assert acknowledged <= events(shop), f"events were lost in {arguments}"
                if step > 3:
                    assert set(shop.recommend(watched[0], live=True)["source"]) == {"personal"}
            finish(shop, arguments)
            assert graph(shop) == expected, f"the graph differs after {arguments}"
    finally:
        reader.done.set()
        reader.join()
    assert not reader.bad, reader.bad[0]
    return {"faults": dict(landed), "lists read": reader.reads}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("kills", 50), ("server-kills", 6), ("full-disks", 0), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--disk", type=Path)
    options = parser.parse_args()
    if options.full_disks and not (options.disk and shutil.disk_usage(options.disk).total < 4e9):
        parser.error("--full-disks needs --disk, on a filesystem of under 4 GB")
    faults = {"cartgraph": options.kills, "neo4j": options.server_kills, "a full disk": options.full_disks}
    os.environ.pop("NEO4J_URI", None)
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory(dir=options.disk) as folder, Shop(Path(folder, "home")) as shop:
        try:
            shop.db_start()
            print(rehearse(shop, Path(folder), faults, options.seed))
        finally:
            shop.db_stop()


if __name__ == "__main__":
    main()
