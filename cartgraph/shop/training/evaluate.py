"""`evaluate`: backtest models side by side, and write the report."""

import json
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
from cartgraph.evaluation import split_files
from cartgraph.evaluation.backtest import Trial, backtest
from cartgraph.evaluation.options import VISIT_KINDS, BacktestOptions
from cartgraph.evaluation.report import html_report
from cartgraph.evaluation.results import Backtest
from cartgraph.evaluation.splits import Split, fixed, make_split
from cartgraph.evaluation.studies import find_study, study_trials
from cartgraph.graphstore.sampler import CypherSampler
from cartgraph.models.registry import DEFAULT_MODEL, make_model
from cartgraph.shop.ingest.input_tables import read_events
from cartgraph.shop.training.api import Location
from cartgraph.shop.training.train import TrainingJob
from cartgraph.shop.workspace import Workspace

DEFAULT_MODELS = (DEFAULT_MODEL, "ease", "tifu-knn", "co-occurrence", "buy-again", "trending", "popular")


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The result of `Shop.evaluate`: a table of metrics, the path of the HTML report and the whole backtest."""

    table: pd.DataFrame  # a row for each group of targets and model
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
    """Backtest models on one split, write the HTML and JSON reports, and return the results.

    `Shop.evaluate` describes the options. All are validated before any training.
    """
    job = TrainingJob(workspace, sampler, device=device, seed=seed, snapshot=snapshot)
    defaults = [find_study(study).model] if study else DEFAULT_MODELS
    chosen = _model_settings(job, ([models] if isinstance(models, str) else list(models)) or defaults, settings or {})
    options = _backtest_options(workspace, [k] if isinstance(k, int) else list(k), customers, not_bought, new_only)
    if not study:
        options = options.model_copy(update={"visit_kinds": VISIT_KINDS})
    if test is not None and (split or cut):
        raise InputError("--test fixes the split; leave out --split and --cut, or --test.")
    if study == "events" and sampler == "cypher":
        raise InputError("The events study is sampled in memory; leave out --sampler cypher.")
    moment = None if cut is None else milliseconds(cut, "The cut")

    graph = job.graph(*(make_model(name, own) for name, own in chosen.items()))
    data_split = make_split(job.studied(graph), split, moment, seed) if test is None else _given_split(job, graph, test)
    if study:
        trials = [one for name, own in chosen.items() for one in study_trials(study, name, own, data_split.train, seed)]
    else:
        trials = [Trial(make_model(name, own)) for name, own in chosen.items()]
    json_path = workspace.home / "reports" / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.json"
    page = _require_writable(Path(report) if report else json_path.with_suffix(".html"))
    if save_split:
        split_files.save_split(data_split, Path(save_split))
    training = job.training
    if sampler == "cypher":
        training = replace(training, sampler=partial(CypherSampler, workspace.store))

    log.info("Split %s: %s events to learn from", data_split.description, f"{len(data_split.train.events):,}")
    result = backtest(data_split, trials, training, options)
    _require_writable(json_path).write_text(json.dumps(result.record(), indent=2), encoding="utf-8")
    page.write_text(html_report(result), encoding="utf-8")
    return Evaluation(result.table(), page, result)


def _model_settings(job: TrainingJob, names: Sequence[str], overrides: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Merge `overrides` into each model's settings from cartgraph.toml, and validate the result."""
    unfitted = {name: job.make(name) for name in names}
    found = {name: model.settings.model_dump(exclude_unset=True) for name, model in unfitted.items()}
    for path, value in overrides.items():
        owner, _, key = path.rpartition(".")
        owners = [owner] if owner else [name for name in unfitted if key in unfitted[name].Settings.model_fields]
        if owner and owner not in unfitted:
            raise InputError(f"The setting {path} is for a model that is not tried; add --model {owner}.")
        for name in owners or unfitted:  # with no owner, the check below says which settings there are
            found[name][key] = value
    for name, own in found.items():
        make_model(name, own)
    return found


def _backtest_options(
    workspace: Workspace, k: list[int], customers: int | None, not_bought: bool, new_only: bool
) -> BacktestOptions:
    """Combine the caller's options with the exclusions that `[publish]` sets."""
    lists = workspace.settings.publish
    values = {"not_bought": not_bought or lists.not_bought, "new_only": new_only or lists.new_only}
    return BacktestOptions.checked(
        {**values, "customers": customers, **({"k": k} if k else {})}, "the options of evaluate"
    )


def _given_split(job: TrainingJob, whole: Graph, test: Location | pd.DataFrame) -> Split:
    """Split by a table of test events, or by a folder that `save_split` wrote.

    Customers whom `[train] events` leaves out of training are not tested either.
    """
    graph = job.studied(whole)

    def read(source: Location | pd.DataFrame) -> Histories:
        """Read held-out events, without the customers whose training events the subsample dropped."""
        given = Histories.from_frame(read_events(job.workspace, source))
        had, has = (np.diff(one.histories.of(given.people).starts) for one in (whole, graph))
        return given.of(Ids(given.people[had == has]))

    if isinstance(test, pd.DataFrame) or not Path(test).is_dir():
        return fixed(graph, read(test))
    validation = Path(test, split_files.VALIDATION)
    return fixed(graph, read(Path(test, split_files.TEST)), read(validation) if validation.exists() else None)


def _require_writable(path: Path) -> Path:
    """Return the path, or raise if it cannot be written, so that the error comes before the training."""
    path.parent.mkdir(parents=True, exist_ok=True)
    existed = path.exists()
    path.open("a").close()
    if not existed:
        path.unlink()
    return path
