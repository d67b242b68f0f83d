"""The metrics. Each is a function of a weight for every customer, so a bootstrap only changes the weights."""

from collections.abc import Callable, Sequence

import numpy as np

from cartgraph.core.data.id_index import Pairs
from cartgraph.core.model import Ranking
from cartgraph.evaluation.pairs import among

LIST_METRICS = ("ndcg", "recall", "precision", "hit_rate", "f")
PAIR_METRICS = ("auc", "accuracy", "f1")

Metrics = Callable[[np.ndarray], dict[str, float]]


def list_metrics(lists: Ranking, answers: Pairs, lengths: Sequence[int]) -> Metrics:
    """Means over `answers.people`, each of whom has an answer. An empty place in a list is a miss."""
    wanted = np.bincount(answers.person, minlength=len(answers.people))
    hit = among(lists, answers)
    person, rank = answers.people.rows_of(lists.people)[lists.person[hit]], lists.rank[hit]
    ideal = np.cumsum(1 / np.log2(np.arange(wanted.max()) + 2))
    columns: dict[str, np.ndarray] = {}
    for k in lengths:
        within = rank <= k
        found = np.bincount(person[within], minlength=len(wanted))
        gain = np.bincount(person[within], 1 / np.log2(rank[within] + 1), len(wanted))
        ndcg = gain / ideal[np.minimum(wanted, k) - 1]
        values = (ndcg, found / wanted, found / k, found > 0, 2 * found / (wanted + k))
        columns |= {f"{name}@{k}": column for name, column in zip(LIST_METRICS, values, strict=True)}
    table = np.stack(list(columns.values()))
    return lambda weights: dict(zip(columns, table @ weights / weights.sum(), strict=True))


def pair_metrics(person: np.ndarray, real: np.ndarray, scores: np.ndarray, accepted: np.ndarray) -> Metrics:
    """Over all labelled pairs at once, as NACF's paper takes them. `accepted` are those that the model calls real."""
    levels, level = np.unique(scores, return_inverse=True)
    outcome = 2 * real + accepted

    def measure(weights: np.ndarray) -> dict[str, float]:
        weight = weights[person]
        reals, fakes = (np.bincount(level, weight * side, len(levels)) for side in (real, ~real))
        rejected, false_alarms, missed, found = np.bincount(outcome, weight, 4)
        with np.errstate(invalid="ignore"):  # a resample may hold no pair of one side
            auc = reals @ (np.cumsum(fakes) - fakes / 2) / (reals.sum() * fakes.sum())  # a tie counts half
            values = (auc, (found + rejected) / weight.sum(), 2 * found / (2 * found + missed + false_alarms))
        return dict(zip(PAIR_METRICS, values, strict=True))

    return measure


def coverage(lists: Ranking, k: int, catalogue: int) -> float:
    """The share of the catalogue that is in the first `k` places of anyone's list."""
    return len(np.unique(lists.product[lists.rank <= k])) / max(catalogue, 1)


def resampled(metrics: Metrics, people: int, times: int, seed: int) -> dict[str, np.ndarray]:
    """Each metric on the customers as they are, and then on `times` bootstrap samples of them.

    One seed gives every model the same samples, so the difference of two models' draws is a paired one.
    """
    rng = np.random.default_rng(seed)
    samples = (np.bincount(rng.integers(people, size=people), minlength=people).astype(float) for _ in range(times))
    draws = [metrics(np.ones(people)), *map(metrics, samples)]
    return {name: np.array([draw[name] for draw in draws]) for name in draws[0]}
