"""The backtest: fit models on a split's training part, and measure their lists and scores on its held-out part."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import CandidateFilter, FitOptions, Ranking
from cartgraph.core.runtime.progress import log, spinner
from cartgraph.evaluation import metrics
from cartgraph.evaluation.metrics import Metrics
from cartgraph.evaluation.options import PRODUCT_PAGES, BacktestOptions, Group
from cartgraph.evaluation.product_pages import rank_product_pages
from cartgraph.evaluation.queries import LabelledPairs, QuerySet, build_query_sets, validation_pairs
from cartgraph.evaluation.results import Backtest, KindResult, TrialResult
from cartgraph.evaluation.splits import NothingToTest, Split
from cartgraph.evaluation.visit_queries import visit_queries
from cartgraph.lists.ranking import personal_lists
from cartgraph.models.base import Recommender
from cartgraph.models.registry import make_model
from cartgraph.models.routing import CARTS, CUSTOMERS, VISITORS
from cartgraph.models.validation import logistic_scale

# With fewer customers, a bootstrap's intervals are far too narrow: one customer's has no width at all.
MIN_BOOTSTRAP_PEOPLE = 10

Scorer = Callable[[LabelledPairs], np.ndarray]


@dataclass(frozen=True, eq=False)
class Trial:
    """One model to backtest, with how it is to be tested.

    In a parameter study, `variant` names the value being tried, such as "hops=2", and `reduced` is an optional function
    that removes part of the training graph before the model is fitted.
    """

    model: Recommender[Any]
    variant: str = ""
    reduced: Callable[[Graph], Graph] | None = None
    kinds: tuple[str, ...] = (VISITORS, CARTS)  # the kinds of list that it is tried on, besides customers'
    fitted: bool = False  # the model is already fitted, without the held-out events, so is not fitted again

    @property
    def label(self) -> str:
        """The trial's name in results: the model's name, followed by the variant if there is one."""
        return f"{self.model.name} {self.variant}".strip()


def make_trials(names: Iterable[str], settings: Mapping[str, Mapping[str, Any]] | None = None) -> list[Trial]:
    """Make a trial for each model name, with that model's table of `settings`, and validate both."""
    return [Trial(make_model(name, (settings or {}).get(name))) for name in dict.fromkeys(names)]


def backtest(
    split: Split, trials: Sequence[Trial], training: FitOptions | None = None, options: BacktestOptions | None = None
) -> Backtest:
    """Fit each trial's model on the split's training graph, and measure it on the held-out events.

    The models are left fitted, so that a caller can go on to refit the winner. Product pages have rankers of their own,
    which take their embeddings from the first trial's model.
    """
    training, options = training or FitOptions(), options or BacktestOptions()
    query_sets = build_query_sets(split, options, training.seed)
    validation = validation_pairs(split, training.seed) if options.pairs else None
    drawn = {kind: visit_queries(split, kind, options.visits, training.seed) for kind in options.visit_kinds}
    visits = {kind: queries for kind, queries in drawn.items() if queries}
    if not query_sets and not visits.keys() & {VISITORS, CARTS}:
        raise NothingToTest(
            f"The split ({split.description}) leaves nothing to test, for no known customer has a held-out purchase "
            "that these lists may hold; choose another, or load more events."
        )

    results: dict[str, TrialResult] = {}
    scores: dict[str, dict[str, np.ndarray]] = {kind: {} for kind in visits}  # by kind, and then by label
    for number, trial in enumerate(trials, 1):
        log.info("Backtesting %s (%d of %d)", trial.label, number, len(trials))
        graph = split.train if trial.reduced is None else trial.reduced(split.train)
        results[trial.label] = _test_customers(trial, graph, query_sets, validation, training, options)
        for kind in visits.keys() & trial.kinds:
            given, available = visits[kind].given, Ids(graph.products[graph.catalogue.available])
            lists = personal_lists(trial.model, given, options.k[0], CandidateFilter(available, (given.pairs(),)))
            scores[kind][trial.label] = _bootstrap_ndcg(lists, visits[kind].targets, options, training.seed)
    for kind in filter(visits.__contains__, PRODUCT_PAGES):
        with spinner(f"Backtesting the {kind} lists"):
            rankings = rank_product_pages(split.train, trials[0].model, kind, visits[kind].given, options.k[0])
        for ranker, ranking in rankings.items():
            scores[kind][ranker] = _bootstrap_ndcg(ranking, visits[kind].targets, options, training.seed)

    kinds = {kind: KindResult(len(visits[kind].given), scores[kind]) for kind in visits if scores[kind]}
    if customers := query_sets.get("all"):
        ndcg = {label: result.samples["all"][f"ndcg@{options.k[0]}"] for label, result in results.items()}
        kinds = {CUSTOMERS: KindResult(len(customers.targets.people), ndcg), **kinds}
    return Backtest(split, options, training.seed, query_sets, results, kinds)


def _test_customers(
    trial: Trial,
    graph: Graph,
    query_sets: dict[Group, QuerySet],
    validation: LabelledPairs | None,
    training: FitOptions,
    options: BacktestOptions,
) -> TrialResult:
    """Fit a trial's model unless it is already fitted, and return its lists and metrics for each customer group."""
    model, started = trial.model, time.perf_counter()
    if not trial.fitted:
        model.fit(graph, training)
    fitted = time.perf_counter()
    lists = {query_set: _rank(model, graph, query_set, max(options.k)) for query_set in set(query_sets.values())}
    ranked = time.perf_counter()
    score = cache(partial(_score_pairs, model, graph))
    samples = {
        query_set: _bootstrap_metrics(query_set, ranking, score, validation, options, training.seed)
        for query_set, ranking in lists.items()
    }
    return TrialResult(
        trial.label,
        model.name,
        trial.variant,
        model.settings.model_dump(mode="json"),
        fit_seconds=fitted - started,
        rank_seconds=ranked - fitted,
        lists={group: lists[query_set] for group, query_set in query_sets.items()},
        samples={group: samples[query_set] for group, query_set in query_sets.items()},
    )


def _resampler(targets: Pairs, options: BacktestOptions, seed: int) -> Callable[[Metrics], dict[str, np.ndarray]]:
    """Return a function that bootstraps metrics over the people who have these targets.

    With fewer than MIN_BOOTSTRAP_PEOPLE people, that function returns each metric's value and no resamples.
    """
    people = len(targets.people)
    times = options.resamples if people >= MIN_BOOTSTRAP_PEOPLE else 0
    return partial(metrics.bootstrap, people=people, times=times, seed=seed)


def _bootstrap_ndcg(lists: Ranking, targets: Pairs, options: BacktestOptions, seed: int) -> np.ndarray:
    """Return the NDCG at the first list length, followed by its bootstrap samples."""
    return _resampler(targets, options, seed)(metrics.list_metrics(lists, targets, options.k[:1]))[
        f"ndcg@{options.k[0]}"
    ]


def _rank(model: Recommender[Any], graph: Graph, query_set: QuerySet, n: int) -> Ranking:
    """Return the model's top `n` allowed products for each customer of the query set."""
    return personal_lists(model, graph.histories.of(query_set.targets.people), n, query_set.allowed)


def _score_pairs(model: Recommender[Any], graph: Graph, labelled: LabelledPairs) -> np.ndarray:
    """Return the model's uncalibrated score for each labelled customer-product pair."""
    return model.raw_score(graph.histories, labelled.pairs)


def _bootstrap_metrics(
    query_set: QuerySet,
    lists: Ranking,
    score: Scorer,
    validation: LabelledPairs | None,
    options: BacktestOptions,
    seed: int,
) -> dict[str, np.ndarray]:
    """Return every metric of one query set: its value, followed by its bootstrap samples."""
    resample = _resampler(query_set.targets, options, seed)
    samples = resample(metrics.list_metrics(lists, query_set.targets, options.k))
    # A resample repeats customers and so always covers less; coverage gets no interval.
    samples |= {f"coverage@{k}": np.array([metrics.coverage(lists, k, query_set.catalogue)]) for k in options.k}
    if test := query_set.labelled:
        accepted = _predicted_positive(test, score, validation)
        samples |= resample(metrics.pair_metrics(test.pairs.person, test.real, score(test), accepted))
    return samples


def _predicted_positive(test: LabelledPairs, score: Scorer, validation: LabelledPairs | None) -> np.ndarray:
    """Return which test pairs score above 0.5 after Platt scaling, as `Model.calibrate` does it.

    The scaling is fitted on the validation pairs. If there are none, each half of the customers is scaled by the other
    half, so that no pair is judged by its own label.
    """
    scores = score(test)
    if validation:
        slope, intercept = logistic_scale(score(validation), validation.real)
        return slope * scores + intercept > 0
    half = test.pairs.person % 2
    slopes, intercepts = np.transpose([logistic_scale(scores[half != own], test.real[half != own]) for own in (0, 1)])
    return slopes[half] * scores + intercepts[half] > 0
