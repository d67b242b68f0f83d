"""The baselines, against hand calculations and scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from cartgraph.core.data.graph import Graph
from tests.models.tiny import events, fitted, order, random_events, scores


def test_popular_counts_buyers_and_lets_views_settle_a_tie():
    log = events(
        *(f"ann often purchase {day}" for day in range(5)),
        *(f"{who} gazed view 1" for who in "abcdefghijkl"),
        *("ann shared purchase 1", "bob shared purchase 1", "bob seen purchase 1", "cy seen view 1"),
    )
    assert order(fitted("popular", Graph.from_frames(log)), "x often") == ["shared", "seen", "often", "gazed"]


@pytest.mark.parametrize(("half_life", "first"), [(7, "fresh"), (70, "stale")])
def test_trending_weighs_events_by_their_age(half_life, first):
    # Three purchases two weeks ago count 3/4 at a half-life of a week, and 2.6 at ten weeks.
    log = events("a stale purchase 0", "b stale purchase 0", "c stale purchase 0", "d fresh purchase 14")
    assert order(fitted("trending", Graph.from_frames(log), half_life=half_life), "x stale")[0] == first


def test_buy_again_ranks_own_products_by_count_kind_and_age_and_then_best_sellers():
    own = ["ann twice purchase 999", "ann twice purchase 1000", "ann once purchase 1000", "ann seen view 1000"]
    own += ["ann ancient purchase 0"]
    log = events(*own, "b best purchase 5", "c best purchase 5", "c other purchase 5")
    assert order(fitted("buy-again", Graph.from_frames(log)), *own) == [
        "twice",
        "once",
        "seen",
        "ancient",
        "best",
        "other",
    ]


def test_ease_is_a_ridge_regression_of_each_product_on_the_others():
    graph = Graph.from_frames(random_events(0)[["customer_id", "product_id"]])
    bought = graph.histories.matrix().sign().toarray().astype(float)
    ridge = Ridge(alpha=3 * bought.sum(axis=1).mean(), fit_intercept=False)
    others = [np.delete(bought, product, axis=1) for product in range(bought.shape[1])]
    expected = [ridge.fit(rest, column).predict(rest) for rest, column in zip(others, bought.T, strict=True)]
    np.testing.assert_allclose(fitted("ease", graph, l2=3).scores(graph.histories), np.transpose(expected), atol=1e-5)


def test_ease_covers_the_most_popular_products_and_fills_with_the_rest():
    log = events("a tea", "a pot", "b tea", "b pot", "c tea", "c pot", "a cup", "b cup", "c jam")
    model = fitted("ease", Graph.from_frames(log), products=2)
    assert model.weights.shape == (2, 2)
    assert order(model, "x tea") == ["pot", "tea", "cup", "jam"]


@pytest.mark.parametrize("name", ["ease", "item-knn"])
def test_a_half_life_favours_the_partner_of_the_latest_purchase(name):
    graph = Graph.from_frames(events(*(f"{pair} purchase 9" for pair in ("a tea", "a pot", "b pen", "b ink"))))
    history = ("x tea purchase 2", "x pen purchase 9")
    flat, recent = scores(fitted(name, graph), *history), scores(fitted(name, graph, half_life=7), *history)
    assert flat["ink"] == pytest.approx(flat["pot"])
    assert recent["ink"] == pytest.approx(2 * recent["pot"], rel=0.02)


def test_tifu_knn_mixes_own_frequencies_with_the_neighbours_mean():
    graph = Graph.from_frames(events("a tea", "a pot", "b tea", "b cup", "b pot", "b jam", "c pen"))
    found = scores(fitted("tifu-knn", graph, own_share=0.2), "x tea")
    # The neighbours are a and b, in whose histories the pot has shares of 1/2 and 1/4.
    expected = {"tea": 0.2 + 0.8 * 3 / 8, "pot": 0.8 * 3 / 8, "cup": 0.8 / 8, "jam": 0.8 / 8, "pen": 0}
    assert dict(found) == pytest.approx(expected, abs=1e-5)


def test_cooccurrence_is_the_decayed_share_of_a_products_visits():
    log = events("a tea purchase 60", "a pot purchase 60", "b tea purchase 0", "b cup purchase 0", "c pen purchase 60")
    found = scores(fitted("co-occurrence", Graph.from_frames(log)), "x tea cart 60")
    assert dict(found) == pytest.approx({"tea": 1.5 / 2.5, "pot": 1 / 2.5, "cup": 0.5 / 2.5, "pen": 0}, abs=1e-5)
