"""Products' partners, and the blockwise product beneath them."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.vocabulary import PURCHASE, VIEW
from cartgraph.models import nearest
from cartgraph.models.cooccurrence import SHRINK, partners
from tests.models.tiny import events


def partners_of(product, lines, kind=PURCHASE, top=5):
    graph = Graph.from_frames(events(*lines))
    row = partners(graph, kind, top).toarray()[graph.products.find([product])[0]]
    return {graph.products[at]: row[at] for at in np.argsort(-row, kind="stable") if row[at]}


def orders(*baskets):
    return [f"c{at} {product} purchase 1 o{at}" for at, basket in enumerate(baskets) for product in basket.split()]


def test_a_pair_scores_its_votes_beyond_chance():
    # Tea gives the pot 1 + 1/2 votes. Both are in 2 baskets, of 7 lines in all, so chance would give 2 * 2 / 7.
    found = partners_of("tea", orders("tea pot", "tea pot cup", "pen ink"))
    assert found["pot"] == pytest.approx((1.5 - 4 / 7) / (2 + SHRINK))


def test_the_best_seller_is_not_everyones_first_partner():
    baskets = ["tea pot bag"] * 3 + ["tea bag"] + [f"bag other{at}" for at in range(30)]
    assert next(iter(partners_of("tea", orders(*baskets)))) == "pot"


def test_wholesale_orders_do_not_outvote_ordinary_ones():
    wholesale = " ".join(["tea", *(f"bulk{at}" for at in range(999))])
    found = partners_of("tea", orders(*[wholesale] * 3, "tea pot", "tea pot"))
    assert next(iter(found)) == "pot"
    assert len(found) <= 5


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["a tea purchase 1 s", "a pot purchase 2 s", "a cup purchase 1 t", "b pen purchase 1 s"], ["pot"]),
        (["a tea purchase 1.1", "a pot purchase 1.9", "a cup purchase 2.1", "b pen purchase 1.1"], ["pot"]),
        (["a tea", "a pot", "a cup", "b pen"], ["cup", "pot"]),
        (["a tea purchase 1", "a pot view 1"], []),
    ],
    ids=["session", "day", "history", "kind"],
)
def test_a_basket_is_a_session_or_else_a_day_or_else_a_history(lines, expected):
    assert list(partners_of("tea", lines)) == expected


def test_views_have_partners_of_their_own():
    assert list(partners_of("tea", ["a tea view 1", "a pot view 1", "a cup purchase 1"], VIEW)) == ["pot"]


@pytest.mark.parametrize("entries", [10, 10**6])
@pytest.mark.parametrize("seed", range(5))
def test_nearest_keeps_each_rows_largest_positive_entries_in_any_size_of_block(seed, entries, monkeypatch):
    monkeypatch.setattr(nearest, "ENTRIES", entries)
    rng = np.random.default_rng(seed)
    left, right = (rng.integers(-1, 3, shape) * (rng.random(shape) < 0.3) for shape in [(20, 8), (8, 15)])
    expected = np.maximum(left @ right, 0)
    np.put_along_axis(expected, np.argsort(-expected, axis=1, kind="stable")[:, 3:], 0, axis=1)
    np.testing.assert_array_equal(nearest.nearest(csr_array(left), csr_array(right), 3).toarray(), expected)
