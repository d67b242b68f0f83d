"""Times what the load history costs, and how long an unload takes, on a simulated shop.

    python -m benchmarks.history --events 1000000
    python -m benchmarks.history --events 1000000 --baseline ../cartgraph-0.1

A shop loads its log without one recent day, and then that day twice. Then it takes both loads of the day back.
With `--catalogue` it loads its products before the log, and again after it. Each step is a whole command.

`--baseline` is a checkout from before the load history, which does the same loads on a server of its own. The processor
time, which is the command's and the server's together, suffers less from a busy machine than the time on the clock.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

from cartgraph.loaders.simulated import simulate

CATALOGUE = ("load", "products", "products.csv", "--complete")
EVENTS = {
    "first_log": ("load", "events", "past.csv"),
    "one_day": ("load", "events", "day.csv"),
    "day_again": ("load", "events", "day.csv"),
}


class Checkout:
    """One version of cartgraph, with a home of its own."""

    def __init__(self, source: Path, home: Path) -> None:
        self.home, self.results = home, dict[str, tuple[float, float]]()
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
        self.environment["PYTHONPATH"] = str(source.resolve())

    def run(self, *arguments: str) -> None:
        command = [sys.executable, "-m", "cartgraph", "--quiet", "--home", self.home, *arguments]
        subprocess.run(command, env=self.environment, cwd=self.home.parent, stdout=subprocess.DEVNULL, check=True)

    def time(self, step: str, arguments: tuple[str, ...]) -> None:
        """Run a command, and keep its seconds on the clock and on the processors."""
        server, children, started = self._server_seconds(), sum(os.times()[2:4]), time.perf_counter()
        self.run(*arguments)
        elapsed, children = time.perf_counter() - started, sum(os.times()[2:4]) - children
        # The offline importer is a child of the command, and the server after it is a new process.
        server_seconds = sum(seconds - server.get(pid, 0) for pid, seconds in self._server_seconds().items())
        self.results[step] = (elapsed, children + server_seconds)

    def _server_seconds(self) -> dict[int, float]:
        processes = psutil.process_iter(["cmdline", "cpu_times"])
        ours = (one for one in processes if str(self.home) in " ".join(one.info["cmdline"] or ()))
        return {one.pid: sum(one.info["cpu_times"][:2]) for one in ours}


def write_files(folder: Path, events: int, shape: str) -> int:
    """Write the catalogue, one recent day's events and all the others, and return how many that day has."""
    shop = simulate(events=events, shape=shape)
    times = pd.to_datetime(shop.events["time"])
    last_day = times > times.quantile(0.99) - pd.Timedelta(days=1)
    last_day &= times <= times.quantile(0.99)
    shop.products.to_csv(folder / "products.csv", index=False)
    shop.events[~last_day].to_csv(folder / "past.csv", index=False)
    shop.events[last_day].to_csv(folder / "day.csv", index=False)
    return int(last_day.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--shape", default="marketplace", choices=["boutique", "grocer", "marketplace"])
    parser.add_argument("--baseline", type=Path, help="a checkout to compare the loads with")
    parser.add_argument("--catalogue", action="store_true", help="load the products too")
    args = parser.parse_args()
    loads = {"catalogue": CATALOGUE} | EVENTS | {"catalogue_again": CATALOGUE} if args.catalogue else EVENTS
    day = list(loads).index("one_day") + 1  # its id in the load history
    unloads = {"unload_repeat": ("unload", str(day + 1)), "unload_day": ("unload", str(day))}
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the servers are stopped
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print(f"The day has {write_files(folder, args.events, args.shape):,} events", file=sys.stderr)
        ours = Checkout(Path(__file__).parents[1], folder / "ours")
        baseline = args.baseline and Checkout(args.baseline, folder / "baseline")
        checkouts = [ours, baseline] if baseline else [ours]
        try:
            for checkout in checkouts:
                checkout.run("db", "start")
            for step, arguments in (loads | unloads).items():
                for checkout in checkouts if step in loads else [ours]:
                    checkout.time(step, arguments)
                figures = dict(zip(("seconds", "cpu_seconds"), ours.results[step], strict=True))
                if baseline and step in loads:
                    ratios = (
                        mine / theirs for mine, theirs in zip(ours.results[step], baseline.results[step], strict=True)
                    )
                    figures |= zip(("ratio", "cpu_ratio"), ratios, strict=True)
                print(
                    json.dumps({"step": step} | {name: round(value, 2) for name, value in figures.items()}), flush=True
                )
        finally:
            for checkout in checkouts:
                checkout.run("db", "stop")


if __name__ == "__main__":
    main()
