"""Times a first `cartgraph load events` beside Neo4j's own LOAD CSV with MERGE, on a simulated shop.

    python -m benchmarks.load --events 1000000
    python -m benchmarks.load --events 10000000 --runs 1

Each load gets a new managed server, started before its clock does. Ours is the whole command, as a user waits for it.
Parsing is the same command with --dry-run. The peer stores less: it neither merges equal events nor settles refunds.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cartgraph.shop.workspace import Workspace

KINDS = {"view": "VIEWED", "cart": "CARTED", "purchase": "BOUGHT", "refund": "RETURNED"}
MERGE_ONE_KIND = """
  FOREACH (_ IN CASE row.event WHEN '{event}' THEN [1] ELSE [] END |
    MERGE (c)-[r:{type}]->(p)
    SET r.count = coalesce(r.count, 0) + 1, r.first = coalesce(r.first, time), r.last = time,
      r.times = coalesce(r.times, []) + time.epochMillis, r.sessions = coalesce(r.sessions, []) + row.session_id,
      r.prices = coalesce(r.prices, []) + toFloat(row.price))"""
LOAD_CSV = f"""
LOAD CSV WITH HEADERS FROM 'file:///events.csv' AS row
CALL (row) {{
  MERGE (c:Customer {{id: coalesce(row.customer_id, row.session_id)}})
  MERGE (p:Product {{id: row.product_id}})
  WITH c, p, row, datetime(replace(row.time, ' ', 'T')) AS time
  {"".join(MERGE_ONE_KIND.format(event=event, type=type) for event, type in KINDS.items())}
}} IN TRANSACTIONS OF 10000 ROWS"""


def write_shop(folder: Path, events: int, shape: str) -> None:
    from cartgraph.loaders.simulated import simulate

    simulate(events=events, shape=shape).write(folder)


@contextmanager
def new_server(folder: Path) -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(dir=folder) as home, Workspace(home, managed=True) as workspace:
        try:
            with workspace.store.writing("benchmark"):  # which makes the constraints
                pass
            yield workspace
        finally:
            workspace.server.stop()


def command(home: Path, *arguments: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command. The memory leaves out Java's."""
    script = (
        "import atexit, resource, sys; from cartgraph.cli import main; "
        "atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)); main()"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", script, "--home", home, *map(str, arguments)],
        env=environment,
        stdout=subprocess.PIPE,
        check=True,
    )
    return time.perf_counter() - started, int(done.stdout.split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)


def ours(folder: Path, catalogue: bool) -> dict[str, float]:
    with new_server(folder) as workspace:
        if catalogue:
            command(workspace.home, "load", "products", folder / "products.csv")
        parse, _ = command(workspace.home, "load", "events", folder / "events.csv", "--dry-run")
        load, peak = command(workspace.home, "load", "events", folder / "events.csv")
    return {"load_s": load, "parse_s": parse, "write_s": load - parse, "peak_mb": peak}


def peer(folder: Path, catalogue: bool) -> dict[str, float]:
    with new_server(folder) as workspace, workspace.store.session() as session:
        if catalogue:
            command(workspace.home, "load", "products", folder / "products.csv")
        (workspace.server.folder / "import").mkdir(exist_ok=True)
        (workspace.server.folder / "import" / "events.csv").hardlink_to(folder / "events.csv")
        started = time.perf_counter()
        session.run(LOAD_CSV).consume()
        return {"load_csv_s": time.perf_counter() - started}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--shape", default="marketplace", choices=["boutique", "grocer", "marketplace"])
    parser.add_argument("--runs", type=int, default=3, help="the median of this many is printed")
    parser.add_argument("--catalogue", action="store_true", help="load the products first, off the clock")
    parser.add_argument("--no-peer", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # In a process of its own, because a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(target=write_shop, args=(folder, args.events, args.shape))
        writer.start()
        writer.join()
        runs = [
            ours(folder, args.catalogue) | ({} if args.no_peer else peer(folder, args.catalogue))
            for _ in range(args.runs)
        ]
    figures = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    if not args.no_peer:
        figures["times_faster"] = figures["load_csv_s"] / figures["load_s"]
    print(json.dumps(vars(args) | {name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
