"""Fit models on one split, and measure their lists and scores on what it kept back."""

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
from cartgraph.evaluation.plan import Plan
from cartgraph.evaluation.questions import Labelled, Question, ask, validation_pairs
from cartgraph.evaluation.results import Backtest, Result
from cartgraph.evaluation.splits import Split
from cartgraph.lists.ranking import personal_lists
from cartgraph.models.base import Recommender
from cartgraph.models.registry import make_model
from cartgraph.models.validation import logistic_scale

# With fewer customers, a bootstrap's intervals are far too narrow: one customer's has no width at all.
FEWEST_RESAMPLED = 10

Scorer = Callable[[Labelled], np.ndarray]


@dataclass(frozen=True, eq=False)
class Trial:
    """A model to fit. A study names its variant, and may take something away from the training graph."""

    model: Recommender[Any]
    variant: str = ""
    reduced: Callable[[Graph], Graph] | None = None
    fitted: bool = False  # it is tested as it is, having seen nothing of what the split keeps back

    @property
    def label(self) -> str:
        return f"{self.model.name} {self.variant}".strip()


def named(names: Iterable[str], settings: Mapping[str, Mapping[str, Any]] | None = None) -> list[Trial]:
    """A trial for each name, with its own table of `settings`. Names and settings are checked here."""
    return [Trial(make_model(name, (settings or {}).get(name))) for name in dict.fromkeys(names)]


def backtest(
    split: Split, trials: Sequence[Trial], training: FitOptions | None = None, plan: Plan | None = None
) -> Backtest:
    """Each trial's model is left fitted on the split's training graph."""
    training, plan = training or FitOptions(), plan or Plan()
    questions = ask(split, plan, training.seed)
    validation = validation_pairs(split, training.seed) if plan.pairs else None
    results = {}
    for number, trial in enumerate(trials, 1):
        log.info("Backtesting %s (%d of %d)", trial.label, number, len(trials))
        graph = split.train if trial.reduced is None else trial.reduced(split.train)
        model, started = trial.model, time.perf_counter()
        if not trial.fitted:
            model.fit(graph, training)
        fitted = time.perf_counter()
        lists = {question: _lists(model, graph, question, max(plan.k)) for question in set(questions.values())}
        ranked = time.perf_counter()
        score = cache(partial(_scores, model, graph))
        draws = {asked: _draws(asked, found, score, validation, plan, training.seed) for asked, found in lists.items()}
        results[trial.label] = Result(
            trial.label,
            model.name,
            trial.variant,
            model.settings.model_dump(mode="json"),
            fit_seconds=fitted - started,
            rank_seconds=ranked - fitted,
            lists={group: lists[question] for group, question in questions.items()},
            draws={group: draws[question] for group, question in questions.items()},
        )
    return Backtest(split, plan, training.seed, questions, results)


def _lists(model: Recommender[Any], graph: Graph, question: Question, n: int) -> Ranking:
    return personal_lists(model, graph.histories.of(question.answers.people), n, question.allowed)


def _scores(model: Recommender[Any], graph: Graph, labelled: Labelled) -> np.ndarray:
    return model.raw_score(graph.histories, labelled.pairs)


def _draws(
    question: Question, lists: Ranking, score: Scorer, validation: Labelled | None, plan: Plan, seed: int
) -> dict[str, np.ndarray]:
    people = len(question.answers.people)
    resample = partial(metrics.resampled, people=people, times=plan.resamples * (people >= FEWEST_RESAMPLED), seed=seed)
    draws = resample(metrics.list_metrics(lists, question.answers, plan.k))
    # A resample repeats customers and so always covers less; coverage gets no interval.
    draws |= {f"coverage@{k}": np.array([metrics.coverage(lists, k, question.catalogue)]) for k in plan.k}
    if test := question.labelled:
        accepted = _accepted(test, score, validation)
        draws |= resample(metrics.pair_metrics(test.pairs.person, test.real, score(test), accepted))
    return draws


def _accepted(test: Labelled, score: Scorer, validation: Labelled | None) -> np.ndarray:
    """Which pairs score above 0.5 once calibrated as `Model.calibrate` does it, never on their own labels.

    Where the split has no validation part, each half of the customers is the other half's.
    """
    scores = score(test)
    if validation:
        slope, intercept = logistic_scale(score(validation), validation.real)
        return slope * scores + intercept > 0
    half = test.pairs.person % 2
    slopes, intercepts = np.transpose([logistic_scale(scores[half != own], test.real[half != own]) for own in (0, 1)])
    return slopes[half] * scores + intercepts[half] > 0
