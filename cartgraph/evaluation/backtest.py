"""The backtest: fit models on a split's training part, and measure their lists and scores on its held-out part."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.model import FitOptions, Ranking
from cartgraph.core.runtime.progress import log
from cartgraph.evaluation import metrics
from cartgraph.evaluation.options import BacktestOptions
from cartgraph.evaluation.queries import LabelledPairs, QuerySet, build_query_sets, validation_pairs
from cartgraph.evaluation.results import Backtest, TrialResult
from cartgraph.evaluation.splits import Split
from cartgraph.lists.ranking import personal_lists
from cartgraph.models.base import Recommender
from cartgraph.models.registry import make_model
from cartgraph.models.validation import logistic_scale

# With fewer customers, a bootstrap's intervals are far too narrow: one customer's has no width at all.
MIN_BOOTSTRAP_PEOPLE = 10

Scorer = Callable[[LabelledPairs], np.ndarray]


@dataclass(frozen=True, eq=False)
class Trial:
    """One model to backtest. In a study, `variant` names what was varied, and `reduced` may remove training data."""

    model: Recommender[Any]
    variant: str = ""
    reduced: Callable[[Graph], Graph] | None = None
    fitted: bool = False  # it is tested as it is, having seen nothing of what the split keeps back

    @property
    def label(self) -> str:
        return f"{self.model.name} {self.variant}".strip()


def make_trials(names: Iterable[str], settings: Mapping[str, Mapping[str, Any]] | None = None) -> list[Trial]:
    """Make a trial for each model name, with that model's table of `settings`, and validate both."""
    return [Trial(make_model(name, (settings or {}).get(name))) for name in dict.fromkeys(names)]


def backtest(
    split: Split, trials: Sequence[Trial], training: FitOptions | None = None, options: BacktestOptions | None = None
) -> Backtest:
    """Fit each trial's model on the split's training graph, and measure it on the held-out events.

    The models are left fitted, so that a caller can go on to refit the winner.
    """
    training, options = training or FitOptions(), options or BacktestOptions()
    query_sets = build_query_sets(split, options, training.seed)
    validation = validation_pairs(split, training.seed) if options.pairs else None
    results = {}
    for number, trial in enumerate(trials, 1):
        log.info("Backtesting %s (%d of %d)", trial.label, number, len(trials))
        graph = split.train if trial.reduced is None else trial.reduced(split.train)
        model, started = trial.model, time.perf_counter()
        if not trial.fitted:
            model.fit(graph, training)
        fitted = time.perf_counter()
        lists = {query_set: _rank(model, graph, query_set, max(options.k)) for query_set in set(query_sets.values())}
        ranked = time.perf_counter()
        score = cache(partial(_score_pairs, model, graph))
        samples = {
            asked: _bootstrap_metrics(asked, found, score, validation, options, training.seed)
            for asked, found in lists.items()
        }
        results[trial.label] = TrialResult(
            trial.label,
            model.name,
            trial.variant,
            model.settings.model_dump(mode="json"),
            fit_seconds=fitted - started,
            rank_seconds=ranked - fitted,
            lists={group: lists[query_set] for group, query_set in query_sets.items()},
            samples={group: samples[query_set] for group, query_set in query_sets.items()},
        )
    return Backtest(split, options, training.seed, query_sets, results)


def _rank(model: Recommender[Any], graph: Graph, query_set: QuerySet, n: int) -> Ranking:
    return personal_lists(model, graph.histories.of(query_set.targets.people), n, query_set.allowed)


def _score_pairs(model: Recommender[Any], graph: Graph, labelled: LabelledPairs) -> np.ndarray:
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
    people = len(query_set.targets.people)
    resample = partial(
        metrics.bootstrap, people=people, times=options.resamples * (people >= MIN_BOOTSTRAP_PEOPLE), seed=seed
    )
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
