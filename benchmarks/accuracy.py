"""The referee's tasks, through the command line with default settings: accuracy, wall time and peak memory.

    python -m benchmarks.accuracy SHARED [TASK...]                      # `cartgraph run`
    python -m benchmarks.accuracy SHARED beauty --run="--model nacf" --run="--model nacf --sampler memory"

SHARED holds referee.py and its data. Each task gets a new home, and each --run is timed and scored in it in turn.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.timing import cartgraph
from cartgraph.shop.workspace import Workspace

NEW_FOR_CUSTOMERS = "--customers asked.csv --new-only"
NEW_FOR_VISITORS = "--visitors visitors.csv --new-only"
QUESTIONS = {
    "retail-next": "--customers asked.csv",
    "retail-new": NEW_FOR_CUSTOMERS,
    "retail-baskets": NEW_FOR_VISITORS,
    "ga4-visitors": NEW_FOR_VISITORS,
    "ga4-buyers": "--visitors visitors.csv",
    "beauty": NEW_FOR_CUSTOMERS,
    "beauty-unsold": f"{NEW_FOR_CUSTOMERS} --only candidates.csv",
    "retailrocket": NEW_FOR_CUSTOMERS,
    "beauty-sequence": NEW_FOR_VISITORS,
    "diginetica": "--visitors visitors.csv -n 20",
    "retail-small": "--customers asked.csv",
    "ga4-small": NEW_FOR_VISITORS,
}
ONLINE_RETAIL = ("retail-next", "retail-new", "retail-baskets")  # which share their training files


def measure(shared, folder, tasks, runs):
    """These tasks have the same training files, so one run serves them all."""
    referee = [sys.executable, shared / "referee.py"]
    for task in tasks:
        subprocess.run([*referee, "make", task, folder / task], check=True)
    for kind in ("products", "triples", "events"):
        if (file := folder / tasks[0] / f"{kind}.csv").exists():
            cartgraph(folder, f"--quiet load {kind} {shlex.quote(str(file))}")
    for options in runs:
        seconds, gigabytes, _ = cartgraph(folder, f"run {options}")
        for task in tasks:
            asked = " ".join(f"{task}/{word}" if word.endswith(".csv") else word for word in QUESTIONS[task].split())
            listing = cartgraph(folder, f"recommend {asked} --format csv").seconds
            metric, n = ("mrr@20", "20") if task == "diginetica" else ("ndcg@10", "10")
            scoring = [*referee, "score", folder / task, folder / "out.csv", "-n", n]
            figures = json.loads(subprocess.check_output(scoring))
            timing = {"run s": seconds, "run GB": gigabytes, "recommend s": listing}
            print(json.dumps({"task": task, "options": options, metric: figures[metric], **timing}), flush=True)


@click.command(help=__doc__)
@click.argument("shared", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("tasks", nargs=-1, type=click.Choice(list(QUESTIONS)))
@click.option("--run", "runs", multiple=True, default=[""])
def main(shared, tasks, runs):
    groups = {}
    for task in tasks or QUESTIONS:
        groups.setdefault("retail" if task in ONLINE_RETAIL else task, []).append(task)
    for group in groups.values():
        with tempfile.TemporaryDirectory() as folder:
            try:
                measure(shared, Path(folder), group, runs)
            finally:
                Workspace(Path(folder, "home"), managed=True).server.stop()


if __name__ == "__main__":
    main()
