"""Ranking and classification metrics.

Each is returned as a function of per-person weights, so that a bootstrap only has to change the weights.
"""

from collections.abc import Callable, Sequence

import numpy as np

from cartgraph.core.data.id_index import Pairs
from cartgraph.core.model import Ranking
from cartgraph.evaluation.pairs import among

LIST_METRICS = ("ndcg", "recall", "precision", "hit_rate", "f")
PAIR_METRICS = ("auc", "accuracy", "f1")

Metrics = Callable[[np.ndarray], dict[str, float]]


def list_metrics(lists: Ranking, targets: Pairs, lengths: Sequence[int]) -> Metrics:
    """Return a function from per-person weights to NDCG, recall, precision, hit rate and F-measure.

    Each metric is computed at each of `lengths`, named like "ndcg@10", and averaged over `targets.people`.

    Every person has at least one target. A list that is too short counts its missing places as misses.
    """
    wanted = np.bincount(targets.person, minlength=len(targets.people))  # [people]: how many targets each has
    hit = among(lists, targets)
    person, rank = targets.people.rows_of(lists.people)[lists.person[hit]], lists.rank[hit]
    ideal = np.cumsum(1 / np.log2(np.arange(wanted.max()) + 2))  # the best possible DCG of 1, 2, ... targets
    columns: dict[str, np.ndarray] = {}
    for k in lengths:
        within = rank <= k
        found = np.bincount(person[within], minlength=len(wanted))
        gain = np.bincount(person[within], 1 / np.log2(rank[within] + 1), len(wanted))
        ndcg = gain / ideal[np.minimum(wanted, k) - 1]
        values = (ndcg, found / wanted, found / k, found > 0, 2 * found / (wanted + k))
        columns |= {f"{name}@{k}": column for name, column in zip(LIST_METRICS, values, strict=True)}
    table = np.stack(list(columns.values()))  # [metrics, people]
    return lambda weights: dict(zip(columns, table @ weights / weights.sum(), strict=True))


def pair_metrics(person: np.ndarray, real: np.ndarray, scores: np.ndarray, accepted: np.ndarray) -> Metrics:
    """Return a function from per-person weights to AUC, accuracy and F1, pooled over pairs as in the NACF paper.

    Each array has a row per pair: its person, its true label, its score and its predicted label.
    """
    levels, level = np.unique(scores, return_inverse=True)
    outcome = 2 * real + accepted  # the cell of the confusion matrix

    def measure(weights: np.ndarray) -> dict[str, float]:
        """Return the three metrics by name, counting each pair with its person's weight."""
        weight = weights[person]
        positives, negatives = (np.bincount(level, weight * side, len(levels)) for side in (real, ~real))
        outranked = np.cumsum(negatives) - negatives / 2  # negatives below each score; a tie counts half
        tn, fp, fn, tp = np.bincount(outcome, weight, 4)
        with np.errstate(invalid="ignore"):  # a resample may hold no pair of one side
            auc = positives @ outranked / (positives.sum() * negatives.sum())
            values = (auc, (tp + tn) / weight.sum(), 2 * tp / (2 * tp + fn + fp))
        return dict(zip(PAIR_METRICS, values, strict=True))

    return measure


def coverage(lists: Ranking, k: int, catalogue: int) -> float:
    """Catalogue coverage: the share of the `catalogue` products that appear in anyone's top `k`."""
    return len(np.unique(lists.product[lists.rank <= k])) / max(catalogue, 1)


def bootstrap(metrics: Metrics, people: int, times: int, seed: int) -> dict[str, np.ndarray]:
    """Return each metric's value, followed by its values on `times` bootstrap resamples of the people.

    One seed gives every model the same resamples, so subtracting two models' arrays gives a paired bootstrap.
    """
    rng = np.random.default_rng(seed)
    weights = (np.bincount(rng.integers(people, size=people), minlength=people).astype(float) for _ in range(times))
    samples = [metrics(np.ones(people)), *map(metrics, weights)]
    return {name: np.array([sample[name] for sample in samples]) for name in samples[0]}
