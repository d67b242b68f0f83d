"""The nightly job: check, train, publish."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.runtime import torchrun
from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import DAY, UNDATED
from cartgraph.evaluation.backtest import Trial, backtest, make_trials
from cartgraph.evaluation.options import BacktestOptions
from cartgraph.evaluation.results import Backtest
from cartgraph.evaluation.splits import NothingToTest, Split, at_date, make_split
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.graphstore.shop_state import read_state
from cartgraph.lists.edge_tables import require_publishing_memory
from cartgraph.models.base import Recommender
from cartgraph.models.registry import DEFAULT_MODEL
from cartgraph.shop.model_store import ModelRecord, ModelStore
from cartgraph.shop.training import publish_checks
from cartgraph.shop.training.publish import PublishResult, publish_model
from cartgraph.shop.training.train import TrainingJob, TrainOptions
from cartgraph.shop.workspace import Workspace

BASELINES = ("popular", "buy-again")
CUSTOMERS_TESTED = 5000
# A model is updated, and not fitted afresh, until the log has grown or aged so much since its backtest.
MOST_GROWTH, MOST_DAYS = 1.1, 7
# Refunds and late events change the past a little. More than this share is another log.
MOST_REWRITTEN = 0.01


@dataclass(frozen=True)
class RunResult:
    """What a run did. The backtest's figures are in `trained.backtest`."""

    trained: ModelRecord
    published: PublishResult
    why: str  # this model and not another


@dataclass(frozen=True)
class Selection:
    trained: ModelRecord
    model: Recommender[Any]
    why: str


def run(
    workspace: Workspace,
    model: str | None = None,
    *,
    full: bool = False,
    force: bool = False,
    **options: Unpack[TrainOptions],
) -> RunResult:
    """Backtest a model beside best sellers and buy-again, fit the best on everything, and publish it.

    When little is new since the last run, its model is updated instead, unless `full`. A `model` that you name is
    not replaced by a baseline. `force` publishes even if the data has shrunk or the lift has fallen.
    """
    job = TrainingJob(workspace, **options)
    wanted = job.make(model or DEFAULT_MODEL)
    store, model_store, graph = workspace.store, ModelStore(workspace.home), job.graph(wanted)
    require_publishing_memory(graph, workspace.settings.publish)
    version = read_state(store).model_version
    # Under torchrun the others may not see the leader's home, and all must take the same path.
    last = torchrun.all_gather(model_store.record(version) if version in model_store.versions() else None)[0]
    if last and not force:
        publish_checks.check_size(graph, last)
    recipe = job.recipe(wanted) | {"named": model is not None, "lists": _leaving_out(workspace)}
    night = None
    if last and last.recipe == recipe and not full and torchrun.world_size() == 1:
        night = _update(job, graph, last)
    if night is None:
        # Another model by name, or lists that leave out other things, are meant to score differently.
        comparable = last and last.recipe.get("lists") == recipe["lists"] and model in (None, last.model)
        night = _afresh(job, graph, wanted, recipe, last if comparable and not force else None)
    whole = read_graph(store) if job.snapshot else graph
    return RunResult(night.trained, publish_model(workspace, night.trained, night.model, whole), night.why)


def _afresh(
    job: TrainingJob, graph: Graph, wanted: Recommender[Any], recipe: dict[str, Any], last: ModelRecord | None
) -> Selection:
    trials = [
        Trial(wanted),
        *make_trials([one for one in BASELINES if one != wanted.name], job.workspace.settings.models),
    ]
    record: dict[str, Any] = {"recipe": recipe, "tested": {"events": len(graph.events), "until": graph.now}}
    try:
        tested = _backtest(job, graph, partial(make_split, seed=job.seed), trials)
    except NothingToTest:
        trained = job.fit(wanted, graph, wanted.fit, **record)
        return Selection(trained, wanted, "there are too few purchases for a backtest yet")
    winner, why = _choose(tested, wanted.name, recipe["named"])
    lift = publish_checks.lift(tested, winner)
    if last:
        publish_checks.check_lift(lift, last)
    figures = {
        label: {metric: round(float(samples[0]), 4) for metric, samples in result.samples["all"].items()}
        for label, result in tested.results.items()
    }
    [fitted] = [trial.model for trial in trials if trial.label == winner]
    return Selection(job.fit(fitted, graph, fitted.refit, backtest=figures, lift=asdict(lift), **record), fitted, why)


def _update(job: TrainingJob, graph: Graph, last: ModelRecord) -> Selection | None:
    """The published model, caught up with the graph; or None if it is time for a new one."""
    model_store = ModelStore(job.workspace.home)
    if last.fingerprint == graph.fingerprint:
        return Selection(last, model_store.open(last.version), "nothing has changed since it was trained")
    earlier = np.count_nonzero(graph.events.time <= last.until)
    grown, aged = len(graph.events) / last.tested["events"], graph.now - last.tested["until"]
    due = grown > MOST_GROWTH or aged > MOST_DAYS * DAY
    if due or last.until == UNDATED or not last.backtest or abs(earlier / last.events - 1) > MOST_REWRITTEN:
        return None
    model, why = model_store.open(last.version), f"it was updated with {len(graph.events) - earlier:,} new events"
    # It has never seen the new events, so they are a fair test of it, and it of them.
    with suppress(NothingToTest):
        trials = [Trial(model, fitted=True), *make_trials(["popular"] * (model.name != "popular"))]
        lift = publish_checks.lift(_backtest(job, graph, partial(at_date, cut=last.until + 1), trials), model.name)
        if publish_checks.has_fallen(lift, last):
            return None
        why += f", on which its lift over best sellers was {lift.value:.2f}"
    kept = {name: getattr(last, name) for name in ("recipe", "tested", "backtest", "lift")}
    return Selection(job.fit(model, graph, model.update, **kept), model, why)


def _leaving_out(workspace: Workspace) -> dict[str, Any]:
    return workspace.settings.publish.model_dump(include={"not_bought", "new_only"})


def _backtest(job: TrainingJob, graph: Graph, divide: Callable[[Graph], Split], trials: list[Trial]) -> Backtest:
    with spinner("Setting a test aside"):
        split = divide(job.studied(graph))
    options = BacktestOptions(groups=("all",), pairs=False, customers=CUSTOMERS_TESTED, **_leaving_out(job.workspace))
    return backtest(split, trials, job.training, options)


def _choose(tested: Backtest, name: str, named_by_user: bool) -> tuple[str, str]:
    """A baseline takes the model's place only when it is clearly better, for it cannot do as much."""
    metric, ours = tested.headline, tested.results[name]
    rival = max((one for one in tested.results.values() if one is not ours), key=lambda one: one.estimate(metric).value)
    figures = (
        f"{metric} {ours.estimate(metric).value:.3f} for {name} and {rival.estimate(metric).value:.3f} "
        f"for {rival.label}, split {tested.split.description}"
    )
    gain = rival.gain(ours, metric)
    if named_by_user:
        return name, f"it was chosen by name ({figures})"
    if (gain.low or 0) > 0:
        return rival.label, f"it clearly beat {name} in the backtest ({figures})"
    return name, f"{'it won the backtest' if (gain.high or 0) < 0 else 'no baseline clearly beat it'} ({figures})"
