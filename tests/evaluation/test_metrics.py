"""Every metric equals scikit-learn's on random cases, and the intervals equal SciPy's."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as theirs

from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import Ranking
from cartgraph.evaluation import metrics
from cartgraph.evaluation.results import Estimate

PEOPLE, PRODUCTS = Ids(f"c{row}" for row in range(25)), Ids(f"p{row}" for row in range(12))


def case(seed):
    """Scores, truth, and the same as full lists and targets."""
    rng = np.random.default_rng(seed)
    scores, truth = rng.random((2, len(PEOPLE), len(PRODUCTS)))
    truth = (truth < rng.random((len(PEOPLE), 1)) * 0.7) | (truth == truth.min(axis=1, keepdims=True))
    person, product = np.repeat(np.arange(len(PEOPLE)), len(PRODUCTS)), np.argsort(-scores).ravel()
    lists = Ranking(PEOPLE, PRODUCTS, person, product, scores[person, product])
    # Through ids, so that the targets' rows differ from the lists'.
    return scores, truth, lists, Pairs.from_ids(PEOPLE[truth.nonzero()[0]], PRODUCTS[truth.nonzero()[1]])


@pytest.mark.parametrize("k", [1, 3, 10])
@pytest.mark.parametrize("seed", range(6))
def test_list_metrics_equal_scikit_learns(seed, k):
    scores, truth, lists, targets = case(seed)
    weights = np.random.default_rng(seed).integers(1, 4, len(PEOPLE)).astype(float)
    listed = scores >= np.sort(scores)[:, [-k]]
    precision, recall, f, _ = theirs.precision_recall_fscore_support(
        truth, listed, average="samples", sample_weight=weights
    )
    best_answer = np.where(truth, scores, -1).argmax(axis=1)
    expected = {
        "ndcg": theirs.ndcg_score(truth, scores, k=k, sample_weight=weights),
        "hit_rate": theirs.top_k_accuracy_score(best_answer, scores, k=k, labels=range(12), sample_weight=weights),
        **{"precision": precision, "recall": recall, "f": f},
    }
    found = metrics.list_metrics(lists, targets, [k])(weights[PEOPLE.rows_of(targets.people)])
    assert found == pytest.approx({f"{name}@{k}": value for name, value in expected.items()})
    assert metrics.coverage(lists, k, 20) == listed.any(axis=0).sum() / 20


def test_a_short_list_no_list_and_an_unknown_product_are_misses():
    lists = Ranking(Ids(["ann"]), Ids(["pot", "tea"]), np.array([0, 0]), np.array([0, 1]), np.array([2.0, 1.0]))
    targets = Pairs.from_ids(["ann", "ann", "bob"], ["tea", "unknown", "tea"])
    ann = {"ndcg@4": 1 / (np.log2(3) + 1), "recall@4": 1 / 2, "precision@4": 1 / 4, "hit_rate@4": 1, "f@4": 1 / 3}
    found = metrics.list_metrics(lists, targets, [4])(np.ones(2))
    assert found == pytest.approx({name: value / 2 for name, value in ann.items()})


@pytest.mark.parametrize("seed", range(6))
def test_pair_metrics_equal_scikit_learns_with_ties(seed):
    rng = np.random.default_rng(seed)
    person, real, weights = rng.integers(20, size=200), rng.random(200) < 0.5, rng.integers(3, size=20).astype(float)
    scores = np.round(rng.normal(real), 1)
    accepted, weight = scores > 0.4, weights[person]
    assert metrics.pair_metrics(person, real, scores, accepted)(weights) == pytest.approx(
        {
            "auc": theirs.roc_auc_score(real, scores, sample_weight=weight),
            "accuracy": theirs.accuracy_score(real, accepted, sample_weight=weight),
            "f1": theirs.f1_score(real, accepted, sample_weight=weight),
        }
    )


def test_intervals_equal_scipys_bootstrap():
    values = np.random.default_rng(0).exponential(size=200)
    samples = metrics.bootstrap(lambda weights: {"mean": np.average(values, weights=weights)}, 200, 4000, seed=0)
    low, high = stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    found = Estimate.of(samples["mean"])
    assert found.value == pytest.approx(values.mean())
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.03 * (high - low))
