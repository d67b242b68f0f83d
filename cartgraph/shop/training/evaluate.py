"""Backtest models side by side, and write the report."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import log
from cartgraph.core.times import milliseconds
from cartgraph.evaluation import saving
from cartgraph.evaluation.backtest import Trial, backtest
from cartgraph.evaluation.plan import Plan
from cartgraph.evaluation.report import html_report
from cartgraph.evaluation.results import Backtest
from cartgraph.evaluation.splits import Split, fixed, make_split
from cartgraph.evaluation.studies import find_study, study_trials
from cartgraph.graphstore.sampler import CypherSampler
from cartgraph.models.registry import DEFAULT_MODEL, make_model
from cartgraph.shop.ingest.input_tables import read_events
from cartgraph.shop.training.train import TrainingJob
from cartgraph.shop.workspace import Workspace

Location = str | os.PathLike[str]
USUAL_MODELS = (DEFAULT_MODEL, "ease", "buy-again", "trending", "popular")


@dataclass(frozen=True, eq=False)
class Evaluation:
    table: pd.DataFrame  # a row for each group of answers and model
    report: Path  # the HTML page
    backtest: Backtest  # every interval, and the lists that were scored


def evaluate(
    workspace: Workspace,
    models: str | Sequence[str] = (),
    *,
    split: str | None = None,
    cut: str | date | None = None,
    test: Location | pd.DataFrame | None = None,
    save_split: Location | None = None,
    k: int | Sequence[int] = (),
    study: str | None = None,
    settings: Mapping[str, Any] | None = None,
    customers: int | None = None,
    not_bought: bool = False,
    new_only: bool = False,
    report: Location | None = None,
    sampler: str | None = None,
    device: str = "auto",
    seed: int = 0,
    snapshot: Location | None = None,
) -> Evaluation:
    """Fit each model on part of the graph, and measure how well its lists find the rest. The graph is not changed.

    `split` is date (at `cut`), random (6:2:2) or customer (70/30); `test` gives the held-out events instead.
    `settings` override cartgraph.toml: `{"ease.l2": 4}` for one model, `{"epochs": 5}` for all that have the setting.
    A `study` is attention, dimension, neighbours, hops, data or events.
    """
    job = TrainingJob(workspace, sampler, device=device, seed=seed, snapshot=snapshot)
    usual = [find_study(study).model] if study else USUAL_MODELS
    chosen = _settings(job, ([models] if isinstance(models, str) else list(models)) or usual, settings or {})
    plan = _plan(workspace, [k] if isinstance(k, int) else list(k), customers, not_bought, new_only)
    if test is not None and (split or cut):
        raise InputError("--test fixes the split; leave out --split and --cut, or --test.")
    if study == "events" and sampler == "cypher":
        raise InputError("The events study is sampled in memory; leave out --sampler cypher.")
    moment = None if cut is None else milliseconds(cut, "The cut")

    graph = job.graph(*(make_model(name, own) for name, own in chosen.items()))
    divided = make_split(job.studied(graph), split, moment, seed) if test is None else _given_split(job, graph, test)
    if study:
        trials = [one for name, own in chosen.items() for one in study_trials(study, name, own, divided.train, seed)]
    else:
        trials = [Trial(make_model(name, own)) for name, own in chosen.items()]
    kept = workspace.home / "reports" / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.json"
    page = _writable(Path(report) if report else kept.with_suffix(".html"))
    if save_split:
        saving.save_split(divided, Path(save_split))
    training = job.training
    if sampler == "cypher":
        training = replace(training, sampler=partial(CypherSampler, workspace.store))

    log.info("Split %s: %s events to learn from", divided.description, f"{len(divided.train.events):,}")
    tested = backtest(divided, trials, training, plan)
    _writable(kept).write_text(json.dumps(tested.record(), indent=2), encoding="utf-8")
    page.write_text(html_report(tested), encoding="utf-8")
    return Evaluation(tested.table(), page, tested)


def _settings(job: TrainingJob, names: Sequence[str], overrides: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each model's settings, checked."""
    made = {name: job.make(name) for name in names}
    found = {name: model.settings.model_dump(exclude_unset=True) for name, model in made.items()}
    for path, value in overrides.items():
        owner, _, key = path.rpartition(".")
        owners = [owner] if owner else [name for name in made if key in made[name].Settings.model_fields]
        if owner and owner not in made:
            raise InputError(f"The setting {path} is for a model that is not tried; add --model {owner}.")
        for name in owners or made:  # with no owner, the check below says which settings there are
            found[name][key] = value
    for name, own in found.items():
        make_model(name, own)
    return found


def _plan(workspace: Workspace, k: list[int], customers: int | None, not_bought: bool, new_only: bool) -> Plan:
    lists = workspace.settings.publish
    values = {"not_bought": not_bought or lists.not_bought, "new_only": new_only or lists.new_only}
    return Plan.checked({**values, "customers": customers, **({"k": k} if k else {})}, "the options of evaluate")


def _given_split(job: TrainingJob, whole: Graph, test: Location | pd.DataFrame) -> Split:
    """From a table of events, or from the folder of `save_split`. Who is left out of training is not tested either."""
    graph = job.studied(whole)

    def read(source: Location | pd.DataFrame) -> Histories:
        given = Histories.from_frame(read_events(job.workspace, source))
        had, has = (np.diff(one.histories.of(given.people).starts) for one in (whole, graph))
        return given.of(Ids(given.people[had == has]))

    if isinstance(test, pd.DataFrame) or not Path(test).is_dir():
        return fixed(graph, read(test))
    validation = Path(test, saving.VALIDATION)
    return fixed(graph, read(Path(test, saving.TEST)), read(validation) if validation.exists() else None)


def _writable(path: Path) -> Path:
    """Fail now, and not after the training, if the file cannot be written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    existed = path.exists()
    path.open("a").close()
    if not existed:
        path.unlink()
    return path
