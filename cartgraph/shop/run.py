"""The nightly job: check, train, publish."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Unpack

import numpy as np

from cartgraph.core import ranks
from cartgraph.core.graph import Graph
from cartgraph.core.progress import waiting
from cartgraph.core.vocabulary import DAY, UNDATED
from cartgraph.evaluation.backtest import Trial, backtest, named
from cartgraph.evaluation.plan import Plan
from cartgraph.evaluation.results import Backtest
from cartgraph.evaluation.splits import NothingToTest, Split, at_date, make_split
from cartgraph.graphstore import counting
from cartgraph.graphstore.reading import read_graph
from cartgraph.lists.edges import require_room
from cartgraph.models.base import Recommender
from cartgraph.models.registry import DEFAULT_MODEL
from cartgraph.shop import guard
from cartgraph.shop.archive import Archive, Trained
from cartgraph.shop.publish import Published, publish_model
from cartgraph.shop.train import Job, TrainOptions
from cartgraph.shop.workspace import Workspace

BASELINES = ("popular", "buy-again")
CUSTOMERS_TESTED = 5000
# A model is updated, and not fitted afresh, until the log has grown or aged so much since its backtest.
MOST_GROWTH, MOST_DAYS = 1.1, 7
# Refunds and late events change the past a little. More than this share is another log.
MOST_REWRITTEN = 0.01
DIVIDED_A_SECOND = 1_500_000  # events, for the estimate


@dataclass(frozen=True)
class Ran:
    """What a run did. The backtest's figures are in `trained.backtest`."""

    trained: Trained
    published: Published
    why: str  # this model and not another


@dataclass(frozen=True)
class _Night:
    trained: Trained
    model: Recommender[Any]
    why: str


def run(
    workspace: Workspace,
    model: str | None = None,
    *,
    full: bool = False,
    force: bool = False,
    **options: Unpack[TrainOptions],
) -> Ran:
    """Backtest a model beside best sellers and buy-again, fit the best on everything, and publish it.

    When little is new since the last run, its model is updated instead, unless `full`. A `model` that you name is
    not replaced by a baseline. `force` publishes even if the data has shrunk or the lift has fallen.
    """
    job = Job(workspace, **options)
    wanted = job.make(model or DEFAULT_MODEL)
    store, archive, graph = workspace.store, Archive(workspace.home), job.graph(wanted)
    require_room(graph, workspace.settings.publish)
    version = counting.claim_properties(store).get("model_version")
    # Under torchrun the others may not see the leader's home, and all must take the same path.
    last = ranks.gathered(archive.record(version) if version in archive.versions() else None)[0]
    if last and not force:
        guard.check_size(graph, last)
    recipe = job.recipe(wanted) | {"named": model is not None, "lists": _leaving_out(workspace)}
    night = None
    if last and last.recipe == recipe and not full and ranks.count() == 1:
        night = _update(job, graph, last)
    if night is None:
        # Another model by name, or lists that leave out other things, are meant to score differently.
        comparable = last and last.recipe.get("lists") == recipe["lists"] and model in (None, last.model)
        night = _afresh(job, graph, wanted, recipe, last if comparable and not force else None)
    whole = read_graph(store) if job.snapshot else graph
    return Ran(night.trained, publish_model(workspace, night.trained, night.model, whole), night.why)


def _afresh(job: Job, graph: Graph, wanted: Recommender[Any], recipe: dict[str, Any], last: Trained | None) -> _Night:
    trials = [Trial(wanted), *named([one for one in BASELINES if one != wanted.name], job.workspace.settings.models)]
    record: dict[str, Any] = {"recipe": recipe, "tested": {"events": len(graph.events), "until": graph.now}}
    try:
        tested = _backtest(job, graph, partial(make_split, seed=job.seed), trials)
    except NothingToTest:
        trained = job.fit(wanted, graph, wanted.fit, **record)
        return _Night(trained, wanted, "there are too few purchases for a backtest yet")
    winner, why = _choose(tested, wanted.name, recipe["named"])
    lift = guard.lift(tested, winner)
    if last:
        guard.check_lift(lift, last)
    figures = {
        label: {metric: round(float(draws[0]), 4) for metric, draws in result.draws["all"].items()}
        for label, result in tested.results.items()
    }
    [fitted] = [trial.model for trial in trials if trial.label == winner]
    return _Night(job.fit(fitted, graph, fitted.refit, backtest=figures, lift=asdict(lift), **record), fitted, why)


def _update(job: Job, graph: Graph, last: Trained) -> _Night | None:
    """The published model, caught up with the graph; or None if it is time for a new one."""
    archive = Archive(job.workspace.home)
    if last.fingerprint == graph.fingerprint:
        return _Night(last, archive.open(last.version), "nothing has changed since it was trained")
    earlier = np.count_nonzero(graph.events.time <= last.until)
    grown, aged = len(graph.events) / last.tested["events"], graph.now - last.tested["until"]
    due = grown > MOST_GROWTH or aged > MOST_DAYS * DAY
    if due or last.until == UNDATED or not last.backtest or abs(earlier / last.events - 1) > MOST_REWRITTEN:
        return None
    model, why = archive.open(last.version), f"it was updated with {len(graph.events) - earlier:,} new events"
    # It has never seen the new events, so they are a fair test of it, and it of them.
    with suppress(NothingToTest):
        trials = [Trial(model, fitted=True), *named(["popular"] * (model.name != "popular"))]
        lift = guard.lift(_backtest(job, graph, partial(at_date, cut=last.until + 1), trials), model.name)
        if guard.has_fallen(lift, last):
            return None
        why += f", on which its lift over best sellers was {lift.value:.2f}"
    kept = {name: getattr(last, name) for name in ("recipe", "tested", "backtest", "lift")}
    return _Night(job.fit(model, graph, model.update, **kept), model, why)


def _leaving_out(workspace: Workspace) -> dict[str, Any]:
    return workspace.settings.publish.model_dump(include={"not_bought", "new_only"})


def _backtest(job: Job, graph: Graph, divide: Callable[[Graph], Split], trials: list[Trial]) -> Backtest:
    with waiting("Setting a test aside", len(graph.events) / DIVIDED_A_SECOND):
        split = divide(job.studied(graph))
    plan = Plan(groups=("all",), pairs=False, customers=CUSTOMERS_TESTED, **_leaving_out(job.workspace))
    return backtest(split, trials, job.training, plan)


def _choose(tested: Backtest, name: str, named_by_user: bool) -> tuple[str, str]:
    """A baseline takes the model's place only when it is clearly better, for it cannot do as much."""
    metric, ours = tested.headline, tested.results[name]
    rival = max((one for one in tested.results.values() if one is not ours), key=lambda one: one.figure(metric).value)
    figures = (
        f"{metric} {ours.figure(metric).value:.3f} for {name} and {rival.figure(metric).value:.3f} for {rival.label}, "
        f"split {tested.split.description}"
    )
    gain = rival.gain(ours, metric)
    if named_by_user:
        return name, f"it was chosen by name ({figures})"
    if (gain.low or 0) > 0:
        return rival.label, f"it clearly beat {name} in the backtest ({figures})"
    return name, f"{'it won the backtest' if (gain.high or 0) < 0 else 'no baseline clearly beat it'} ({figures})"
