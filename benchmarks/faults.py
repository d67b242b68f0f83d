"""Kills a shop's commands at random moments while clients post events and read lists, and checks what is left.

    python -m benchmarks.faults [--kills 50] [--server-kills 6] [--restore-kills 2] [--seed 0]
    python -m benchmarks.faults --kills 0 --server-kills 0 --full-disks 6 --disk SMALL_FILESYSTEM

A shop that starts in storage format 1 migrates, and then goes through three nights of loads, training, publishing, an
unload and a backup. All of it runs twice: undisturbed, and then with faults, each command repeated until it succeeds.
Last, the backup is restored over the shop. Two clients post to `cartgraph serve` throughout. The checks are that

- no acknowledged event is ever lost, and no reader sees a partial list;
- after each command the loaded facts equal those of the undisturbed run, and the running totals equal a scan;
- no post is refused, except during a migration or a restore, or while Neo4j is down or the disk is full.

--disk names an empty filesystem of about 1 GB, which gets filled.
"""

import argparse
import json
import logging
import multiprocessing
import os
import random
import re
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from zipfile import ZipFile

import psutil

from benchmarks.fault_clients import POSTED_SESSION, EventPoster, ListReader
from cartgraph import CartgraphError, Shop
from cartgraph.cli import main as command_line
from cartgraph.graphstore import event_totals, schema
from cartgraph.graphstore.administration.backup_batches import Batch, write_batch
from cartgraph.graphstore.connection import lock
from cartgraph.graphstore.load_history import read_loads
from cartgraph.loaders.simulated import simulate

FORMAT_1_BACKUP = Path(__file__).parents[1] / "tests/formats/1/backup.zip"
MERGED_OR_FORGOTTEN = ("C3", "C4", "C5")  # in that backup
LIST_LENGTH = 20
SETTINGS = f"\n[models.nacf]\ndimension = 8\nepochs = 2\n\n[publish]\npause = 0.3\nlist_length = {LIST_LENGTH}\n"
EVENTS = """
MATCH (c:Customer)-[r:VIEWED|CARTED|BOUGHT|RETURNED]->(p:Product)
UNWIND range(0, size(r.times) - 1) AS i
RETURN c.id, type(r), p.id, r.times[i], r.sessions[i], coalesce(r.quantities[i], 1.0)"""
PRODUCTS = """
MATCH (p:Product) WHERE p.name IS NOT NULL
RETURN p.id, p.name, p.price, p.available,
  size([(p)-[:IN_CATEGORY|OF_BRAND|TAGGED|IN_PRICE_RANGE]->() | 1])"""
STALE_LISTS = "MATCH (c:Customer)-[r:RECOMMENDED]->() WHERE r.version >= 0 AND r.version <> c.version RETURN count(r)"
# Each command starts from a process that has its imports done, so that the faults fall on its work.
PROCESSES = multiprocessing.get_context("forkserver")
PRELOADED = ("shop.training.run", "shop.ingest.posts", "shop.administration.restore", "web.server", "models.routing")
PROCESSES.set_forkserver_preload([f"cartgraph.{name}" for name in ("cli", *PRELOADED)])


def _run_quietly(home, arguments):
    sys.stdout = sys.stderr = (home.parent / "output.txt").open("a")
    command_line(["--quiet", "--home", str(home), *map(str, arguments)])


class Benchmark:
    """One run of the benchmark on an empty shop. A failed check raises an AssertionError."""

    def __init__(self, shop, folder, seed=0, size=4000, model="blend"):
        self.shop, self.folder, self.rng = shop, folder, random.Random(seed)
        self.landed, self.posters = Counter(), []
        with (shop.home / "cartgraph.toml").open("a") as file:
            file.write(SETTINGS)
        tables = simulate(size, products=60)
        self._write_files(tables)
        events = tables.events[~tables.events["customer_id"].isin(MERGED_OR_FORGOTTEN)]
        self.pairs = events[["customer_id", "product_id"]].to_numpy().tolist()
        self.watched = events["customer_id"].unique()[:20].tolist()
        self.last_time = int(events["time"].max().timestamp() * 1000)
        run = ["run", "--model", model, "--force"]
        self.commands = [
            *(["load", "products", folder / "products.csv"], ["load", "events", folder / "night 1.csv"]),
            *(["train", "--model", model], ["publish"]),
            *(["load", "events", folder / "night 2.csv"], ["unload"], run),
            *(["db", "backup", folder / "backup.zip", "--overwrite"], ["load", "events", folder / "night 3.csv"], run),
        ]

    def run(self, faults, restore_kills=None):
        """Land `faults`, a count for each kind, and return a summary. With no `restore_kills` there is no restore."""
        self._reset_to_format_1()
        format_1_facts, undisturbed = self._loaded_facts(), []
        for command in self.commands:
            seconds = self._finish(command)
            undisturbed.append((seconds, self._loaded_facts()))

        kinds = list(Counter(faults).elements())
        self.rng.shuffle(kinds)
        # Each command gets an equal share of the faults, and so does the migration.
        steps = len(self.commands) + 1
        shares = [kinds[step::steps] for step in reversed(range(steps))]
        with self._storefront():
            for fault in shares.pop() or [None]:
                self._migrate(fault, format_1_facts)
            with ListReader(self.shop, self.watched, LIST_LENGTH) as reader:
                for command, share, (seconds, facts) in zip(self.commands, shares, undisturbed, strict=True):
                    self._disturb(command, share, seconds, facts)
                    if command[0] == "db":
                        backed_up_facts = facts
            discarded = None if restore_kills is None else self._restore(restore_kills, backed_up_facts)
        self._check_posts()
        return {
            "faults": dict(self.landed),
            "lists read": reader.reads,
            "events acknowledged": sum(poster.stored for poster in self.posters),
            "posts refused": self._refusals().total(),
            "events that the restore discarded": discarded,
        }

    # The three phases.

    def _migrate(self, fault, format_1_facts):
        """Put the shop back in format 1, and strike whichever process migrates it: a command, or `serve` for a post."""
        self._reset_to_format_1()
        command = ["forget", "nobody"]  # the shortest job that takes the writers' lock
        process = self._start(command)
        if fault:
            while process.is_alive() and not lock.holder(self.shop.store):
                pass
            time.sleep(self.rng.uniform(0, 0.03))
            if fault == "cartgraph":
                self.web_server.kill()
            self._strike(fault, process)
            self.landed[f"{fault} {'in' if schema.check(self.shop.store) == 1 else 'just after'} migration"] += 1
            if fault == "cartgraph":
                self._start_web_server()
        process.join()
        self._finish(command)
        self._await_posts()
        assert schema.check(self.shop.store) == schema.FORMAT
        self._check_graph(format_1_facts, "the migration")

    def _disturb(self, command, faults, seconds, expected_facts):
        """Strike one command with each of `faults`, and then let it finish."""
        for fault in faults:
            with self._refusing_nothing(fault == "cartgraph"):
                self._strike(fault, self._start_and_wait(command, seconds))
                self._await_posts()
            self.landed[f"{fault} in {command[1] if command[0] == 'db' else command[0]}"] += 1
            self._check_posts()
            assert len(self.shop.recommend(self.watched[0], live=True)) == 10
        with self._refusing_nothing():
            self._finish(command)
        self._check_graph(expected_facts, command)
        print(f"Checked after {command[0]}; faults so far: {self.landed.total()}", file=sys.stderr, flush=True)
        if command[0] in ("publish", "run"):
            assert self.shop.store.read(STALE_LISTS)[0][0] == 0

    def _restore(self, kills, backed_up_facts):
        """Restore the backup over the shop, and again after each kill. Return the events discarded."""
        command = ["db", "restore", self.folder / "backup.zip", "--replace", "--format", "json"]
        seconds = self._finish(command)
        discarded = int(re.findall(r'"discarded_events": (\d+)', self._output())[-1])
        for killed in range(kills + 1):
            if killed:
                self._strike("cartgraph", self._start_and_wait(command, seconds))
                self.landed["cartgraph in restore"] += 1
                self._finish(command)
            self._await_posts()
            self._check_graph(backed_up_facts, "the restore")
            assert self._posted_before_backup <= self._events()[1], "the backup lacks an acknowledged event"
            with ListReader(self.shop, self.watched, LIST_LENGTH) as reader:
                time.sleep(0.5)
            assert reader.reads
        return discarded

    # Commands and faults.

    def _start(self, command):
        if command == ["unload"]:
            command = ["unload", *self._wrong_loads()]
        if command[:2] == ["db", "backup"]:
            self._posted_before_backup = self._acknowledged()
        process = PROCESSES.Process(target=_run_quietly, args=(self.shop.home, command))
        process.start()
        return process

    def _start_and_wait(self, command, seconds):
        """Start a command that takes about `seconds`, and return its process at a random moment of its work."""
        while True:
            process, moment = self._start(command), self.rng.uniform(0, seconds)
            process.join(moment)
            if process.is_alive():
                return process
            seconds = moment  # it was over by then

    def _finish(self, command):
        """Run a command to its end, and return how long it took."""
        process, started = self._start(command), time.monotonic()
        process.join()
        assert process.exitcode == 0, self._output()[-2000:]
        return time.monotonic() - started

    def _wrong_loads(self):
        """Return the id of the wrong file's load, after loading it if it is not in the history."""
        if ids := [load.id for load in read_loads(self.shop.store) if load.source.endswith("wrong.csv")]:
            return ids
        self._finish(["load", "events", self.folder / "wrong.csv"])
        return self._wrong_loads()

    def _strike(self, fault, process):
        """Kill the command or Neo4j, or fill the disk. Return once the command has ended and Neo4j works again."""
        shop = self.shop
        if fault == "cartgraph":
            process.kill()
        elif fault == "neo4j":
            (server := psutil.Process(shop.server.running().pid)).kill()
            while (state := shop.server.running()) and state.pid == server.pid:
                time.sleep(0.05)
        else:
            filler = shop.home.parent / "filler"
            with suppress(OSError), filler.open("wb", buffering=0) as file:
                while True:
                    file.write(bytes(2**20))
            process.join()
            filler.unlink()
            try:
                shop.store.write("MATCH (shop:Cartgraph) SET shop.format = shop.format")
            except CartgraphError:
                shop.server.stop(seconds=5)  # as its message says
        shop.address()
        process.join()

    # The shop and its storefront.

    def _write_files(self, tables):
        """Write a catalogue, three overlapping nights of events, and a wrong file that overlaps two of them."""
        tables.products.to_csv(self.folder / "products.csv", index=False)
        first, second = (int(share * len(tables.events)) for share in (0.7, 0.95))
        rows = {"night 1": slice(first), "night 2": slice(first - 50, second), "night 3": slice(second, None)}
        for name, part in (rows | {"wrong": slice(first, None, 2)}).items():
            tables.events[part].to_csv(self.folder / f"{name}.csv", index=False)

    def _reset_to_format_1(self):
        """Replace the shop with the sample that format 1 wrote. A restore would migrate it at once."""
        store, home = self.shop.store, self.shop.home
        with store.writing(schema.RESTORE), ZipFile(FORMAT_1_BACKUP) as zipped:
            with store.event_lock():
                schema.mark(store, restoring=True)
            while self._acknowledged():  # each client forgets these when it is first refused
                time.sleep(0.01)
            schema.clear(store, restoring=True)
            shutil.rmtree(home / "models", ignore_errors=True)
            zipped.extractall(home, [name for name in zipped.namelist() if name.startswith(("models/", "id.key"))])
            for line in zipped.read("graph.jsonl").splitlines():
                write_batch(store, Batch(*json.loads(line)))
            schema.mark(store, restoring=None)

    @contextmanager
    def _storefront(self):
        """Run `cartgraph serve`, and two clients that post to it."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        with ExitStack() as running:
            self._start_web_server()
            running.callback(lambda: (self.web_server.kill(), self.web_server.join()))
            for number in (1, 2):
                poster = EventPoster(f"http://127.0.0.1:{self.port}", self.pairs, self.last_time + number, seed=number)
                self.posters.append(running.enter_context(poster))
            self._await_posts()
            yield

    def _start_web_server(self):
        self.web_server = self._start(["serve", "--port", self.port, "--workers", 1])

    def _await_posts(self):
        """Wait until each client has had another event acknowledged."""
        counts, deadline = [poster.stored for poster in self.posters], time.monotonic() + 120
        for poster, count in zip(self.posters, counts, strict=True):
            while poster.stored == count:
                assert poster.is_alive() and time.monotonic() < deadline, f"posting has stopped: {poster.refusals}"
                time.sleep(0.02)

    # The checks.

    @contextmanager
    def _refusing_nothing(self, required=True):
        before = self._refusals()
        yield
        assert not required or self._refusals() == before, f"posts were refused: {self._refusals() - before}"

    def _check_graph(self, expected_facts, after):
        self._check_posts()
        differing = self._loaded_facts() ^ expected_facts
        assert not differing, f"{len(differing)} facts differ after {after}, such as {next(iter(differing))}"
        with self.shop.store.event_lock():
            assert event_totals.read_totals(self.shop.store) == event_totals.scan_totals(self.shop.store)

    def _check_posts(self):
        acknowledged = self._acknowledged()  # before the graph is read
        posted = self._events()[1]
        assert acknowledged <= posted, f"acknowledged events were lost: {acknowledged - posted}"
        assert posted <= set().union(*(poster.sent for poster in self.posters)), "an event came from nowhere"

    def _events(self):
        """Return the graph's loaded events and its posted ones, and check that it has none twice."""
        with self.shop.store.event_lock():
            rows = [tuple(row) for row in self.shop.store.read(EVENTS)]
        assert len(rows) == len(set(rows)), "an event is stored twice"
        return {row for row in rows if row[4] != POSTED_SESSION}, {row[:4] for row in rows if row[4] == POSTED_SESSION}

    def _loaded_facts(self):
        return self._events()[0] | set(map(tuple, self.shop.store.read(PRODUCTS)))

    def _acknowledged(self):
        return set().union(*(poster.acknowledged for poster in self.posters))

    def _refusals(self):
        return sum((poster.refusals.copy() for poster in self.posters), Counter())

    def _output(self):
        return (self.shop.home.parent / "output.txt").read_text()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in (("kills", 50), ("server-kills", 6), ("restore-kills", 2), ("full-disks", 0), ("seed", 0)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--model", default="blend", help="popular is much quicker to train")
    parser.add_argument("--disk", type=Path)
    options = parser.parse_args()
    if options.full_disks and not (options.disk and shutil.disk_usage(options.disk).total < 4e9):
        parser.error("--full-disks needs --disk, on a filesystem of under 4 GB")
    faults = {"cartgraph": options.kills, "neo4j": options.server_kills, "a full disk": options.full_disks}
    os.environ.pop("NEO4J_URI", None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory(dir=options.disk) as folder, Shop(Path(folder, "home")) as shop:
        try:
            shop.db_start()
            benchmark = Benchmark(shop, Path(folder), options.seed, model=options.model)
            print(json.dumps(benchmark.run(faults, options.restore_kills), indent=2))
        finally:
            shop.db_stop()


if __name__ == "__main__":
    main()
