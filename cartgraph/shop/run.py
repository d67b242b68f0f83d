"""The nightly job: check, train, publish."""

import os
from dataclasses import dataclass

from cartgraph.core.graph import Graph
from cartgraph.evaluation.backtest import Trial, backtest, named
from cartgraph.evaluation.plan import Plan
from cartgraph.evaluation.results import Backtest
from cartgraph.evaluation.splits import NothingToTest, make_split
from cartgraph.graphstore.reading import read_graph
from cartgraph.models.registry import DEFAULT_MODEL
from cartgraph.shop.archive import Trained
from cartgraph.shop.publish import Published, publish_model
from cartgraph.shop.train import Job
from cartgraph.shop.workspace import Workspace

BASELINES = ("popular", "buy-again")
CUSTOMERS_TESTED = 5000


@dataclass(frozen=True)
class Ran:
    """What a run did. The backtest's figures are in `trained.backtest`."""

    trained: Trained
    published: Published
    why: str  # this model and not another


def run(
    workspace: Workspace,
    model: str | None = None,
    *,
    sampler: str | None = None,
    hops: int | None = None,
    neighbours: int | None = None,
    device: str = "auto",
    seed: int = 0,
    snapshot: str | os.PathLike[str] | None = None,
) -> Ran:
    """Backtest a model beside best sellers and buy-again, fit the best on everything, and publish it.

    A `model` that you name is published whatever the backtest says. The other options are those of `train`.
    """
    job = Job(workspace, sampler, hops, neighbours, device, seed, snapshot)
    name = model or DEFAULT_MODEL
    trials = [Trial(job.make(name)), *named([one for one in BASELINES if one != name], workspace.settings.models)]
    store, graph = workspace.store, job.graph()
    try:
        tested = _backtest(job, graph, trials)
    except NothingToTest:
        winner, why, figures = name, "there are too few purchases for a backtest yet", {}
    else:
        winner, why = _choose(tested, name, named_by_user=model is not None)
        figures = {
            label: {metric: round(float(draws[0]), 4) for metric, draws in result.draws["all"].items()}
            for label, result in tested.results.items()
        }
    [fitted] = [trial.model for trial in trials if trial.label == winner]
    trained = job.fit(fitted, graph, figures)
    return Ran(trained, publish_model(workspace, trained, fitted, read_graph(store) if snapshot else graph), why)


def _backtest(job: Job, graph: Graph, trials: list[Trial]) -> Backtest:
    lists = job.workspace.settings.publish
    plan = Plan(
        groups=("all",), pairs=False, customers=CUSTOMERS_TESTED, not_bought=lists.not_bought, new_only=lists.new_only
    )
    return backtest(make_split(graph, seed=job.seed), trials, job.training, plan)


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
    return name, f"{'it won the backtest' if gain.value < 0 else 'no baseline clearly beat it'} ({figures})"
