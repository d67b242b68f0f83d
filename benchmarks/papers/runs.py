"""What the two benchmarks share: their options, a graph read through Neo4j, and runs that are kept as files."""

import argparse
import hashlib
import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from cartgraph.core.model import FitOptions
from cartgraph.evaluation.backtest import Trial, backtest
from cartgraph.evaluation.options import BacktestOptions
from cartgraph.evaluation.splits import Split
from cartgraph.shop.workspace import Workspace


def parser(description: str | None, parts: Sequence[str]) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--out", type=Path, required=True, help="a folder for the runs; those it has are not repeated")
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2, 3])
    options.add_argument("--peers", type=Path, metavar="PYTHON", help="the Python that has requirements.txt installed")
    options.add_argument("--only", nargs="+", metavar="MODEL", help="leave out every other model")
    return options


@contextmanager
def loaded(load: Callable[[Workspace], None]) -> Iterator[Workspace]:
    """A managed Neo4j of its own, which `load` has filled, and which is gone afterwards."""
    with TemporaryDirectory() as home, Workspace(home, managed=True) as workspace:
        try:
            load(workspace)
            yield workspace
        finally:
            workspace.close()
            if workspace.server:
                workspace.server.stop()


def measured(split: Split, trial: Trial, training: FitOptions, plan: BacktestOptions, out: Path) -> dict[str, object]:
    """One run's figures. Runs that differ only in their title, as the default does in each study, are one."""
    what = [trial.model.name, trial.model.settings.model_dump(mode="json"), trial.reduced and trial.variant]
    what += [split.description, len(split.train.events), bool(training.sampler) and trial.model.samples]
    digest = hashlib.sha256(json.dumps(what).encode()).hexdigest()[:10]
    path = out / f"{trial.model.name}-{digest}-{training.seed}.json"
    if not path.exists():
        started = sum(os.times()[:4])
        result = backtest(split, [trial], training, plan).results[trial.label]
        figures = {metric: samples[0] for metric, samples in result.samples["all"].items()}
        # Processor time, with a peer's process, is what to compare on a busy machine.
        seconds = {"wall_s": result.fit_seconds + result.rank_seconds, "cpu_s": sum(os.times()[:4]) - started}
        out.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(figures | seconds))
    return {"model": trial.label, **json.loads(path.read_text())}


def print_means(title: str, runs: list[dict[str, object]], metrics: Sequence[str]) -> None:
    """A Markdown table of the means over seeds, with the first metric's standard deviation."""
    if not runs:
        return
    grouped = pd.DataFrame(runs).groupby("model", sort=False)
    table = grouped[list(metrics)].mean().map("{:.3f}".format)
    table.insert(1, "sd", grouped[metrics[0]].std().map("{:.3f}".format, na_action="ignore").fillna(""))
    table = (
        table.join(grouped[["wall_s", "cpu_s"]].mean().round(1)).assign(seeds=grouped.size()).reset_index().astype(str)
    )
    print(f"\n### {title}\n")
    for row in (table.columns, ["---"] * table.shape[1], *table.to_numpy()):
        print(f"| {' | '.join(row)} |", flush=True)
