"""Model selection for `run`: backtest every kind of list, and keep a baseline wherever it clearly wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cartgraph.evaluation.backtest import Trial, backtest
from cartgraph.evaluation.options import PRODUCT_PAGES, VISIT_KINDS, BacktestOptions
from cartgraph.evaluation.results import Backtest
from cartgraph.evaluation.splits import Split
from cartgraph.models.base import Recommender
from cartgraph.models.registry import make_model
from cartgraph.models.routing import CARTS, CUSTOMERS, NEW_TO_CUSTOMERS, VISITORS, RoutedModel
from cartgraph.shop.training.train import TrainingJob

# Each baseline is tried for customers, and for these other kinds of list.
BASELINES = {"popular": (VISITORS, CARTS), "buy-again": (), "tifu-knn": (), "co-occurrence": (VISITORS, CARTS)}
CUSTOMERS_TESTED, VISITS_TESTED = 3000, 1000


@dataclass(frozen=True)
class Selection:
    """The outcome of model selection."""

    model: Recommender[Any]  # fitted on the backtest's training part only
    backtest: Backtest
    kinds: dict[str, dict[str, Any]]  # `Backtest.kind_records`, each with the name of what is to be `published`
    why: str


def select_model(job: TrainingJob, split: Split, wanted: Recommender[Any], named: bool) -> Selection:
    """Backtest the model `wanted` against the baselines, and choose the best ranker for each kind of list.

    A baseline is chosen only where it clearly wins. `named` says that the user asked for this model by name, in which
    case baselines can replace only the product pages' rankers.
    """
    settings = job.workspace.settings.models
    baselines = [Trial(make_model(name, settings.get(name)), kinds=kinds) for name, kinds in BASELINES.items()]
    trials = [Trial(wanted), *(trial for trial in baselines if trial.label != wanted.name)]
    result = run_backtest(job, split, trials, VISIT_KINDS)
    winners = {
        kind: outcome.tested if named and kind not in PRODUCT_PAGES else outcome.winner
        for kind, outcome in result.kinds.items()
    }

    models = {trial.label: trial.model for trial in trials}
    routes = {kind: models[winners.get(kind, wanted.name)] for kind in (CUSTOMERS, VISITORS, CARTS)}
    # A win on repeat purchases says nothing about lists that leave a customer's own products out.
    tested_repeats = split.repeats and not (result.options.not_bought or result.options.new_only)
    routes[NEW_TO_CUSTOMERS] = wanted if tested_repeats else routes[CUSTOMERS]
    model = routes[CUSTOMERS] if len(set(routes.values())) == 1 else RoutedModel(routes)
    kinds = {kind: record | {"published": winners[kind]} for kind, record in result.kind_records().items()}
    return Selection(model, result, kinds, _explain(kinds, split, named))


def run_backtest(job: TrainingJob, split: Split, trials: list[Trial], visit_kinds: Sequence[str] = ()) -> Backtest:
    """Backtest the `trials` (models to compare) on a sample of customers, with the published lists' exclusions.

    `visit_kinds` names the kinds of list to test besides customers' own, such as those for visitors and carts.
    """
    options = BacktestOptions(
        groups=("all",),
        pairs=False,
        customers=CUSTOMERS_TESTED,
        visit_kinds=tuple(visit_kinds),
        visits=VISITS_TESTED,
        **list_exclusions(job),
    )
    return backtest(split, trials, job.training, options)


def list_exclusions(job: TrainingJob) -> dict[str, Any]:
    """Return the `[publish]` settings that leave a customer's own products out of their list."""
    return job.workspace.settings.publish.model_dump(include={"not_bought", "new_only"})


def _explain(kinds: dict[str, dict[str, Any]], split: Split, named: bool) -> str:
    """Say why the customers' model was chosen, in a clause that follows "because"."""
    if not (found := kinds.get(CUSTOMERS)):
        return "no known customer bought anything in the backtest, which tested the other kinds of list"
    figures = (
        f"{found['metric']} {found['score']:.3f} for {found['tested']} and {found['baseline_score']:.3f} "
        f"for {found['baseline']}, split {split.description}"
    )
    if named:
        return f"it was chosen by name ({figures})"
    if found["verdict"] == "worse":
        return f"it clearly beat {found['tested']} in the backtest ({figures})"
    return f"{'it won the backtest' if found['verdict'] == 'better' else 'no baseline clearly beat it'} ({figures})"
