"""Lists are filled, filtered and capped as a slow, plain loop would do it."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.errors import InputError, ModelError
from cartgraph.core.model import CandidateFilter
from cartgraph.core.request import Caps, Filters, Request
from cartgraph.lists.caps import GroupCap
from cartgraph.lists.ranking import fill, personal_lists, seen_exclusions
from cartgraph.lists.sources import PrecomputedSource, RestrictedToPairs, StaticRanking
from tests.lists.shops import ORDERS, events, fitted, graph_of

PRODUCTS, PEOPLE = list("abcdefghijkl"), ["x", "y", "z"]
NOBODY_BOUGHT = Histories.from_frame(pd.DataFrame({"customer_id": [], "product_id": []}), PEOPLE)

some_products = st.lists(st.sampled_from(PRODUCTS), unique=True)
some_pairs = st.lists(st.tuples(st.sampled_from([*PEOPLE, "other"]), st.sampled_from([*PRODUCTS, "gone"])))


def order(products):
    return StaticRanking(Ids(products), -np.arange(len(products), dtype=float))


def pairs(rows):
    return Pairs.from_ids([person for person, _ in rows], [product for _, product in rows])


def listed(lists):
    return list(zip(lists.people[lists.person], lists.products[lists.product], lists.source, strict=True))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    first=some_products,
    second=some_products,
    allowed=some_products,
    excluded=some_pairs,
    among=st.none() | some_pairs,
    n=st.integers(1, 13),
    most=st.none() | st.integers(1, 3),
    groups=st.lists(st.integers(-1, 2), min_size=12, max_size=12),
)
def test_a_list_is_the_first_n_that_qualify_source_by_source(first, second, allowed, excluded, among, n, most, groups):
    group = dict(zip(PRODUCTS, groups, strict=True))
    expected = []
    for person in PEOPLE:
        taken = {}
        for source, products in (("first", first), ("second", second)):
            for product in products:
                qualifies = product in allowed and (person, product) not in excluded
                chosen = among is None or (person, product) in among
                full = most and group[product] >= 0 and Counter(map(group.get, taken))[group[product]] == most
                if qualifies and chosen and not full and len(taken) < n:
                    taken.setdefault(product, source)
        expected += [(person, product, source) for product, source in taken.items()]

    sources = {"first": order(first), "second": order(second)}
    if among is not None:
        sources = {name: RestrictedToPairs(source, pairs(among)) for name, source in sources.items()}
    cap = most and GroupCap(most, np.array([group[product] for product in allowed], np.int64))
    assert listed(fill(sources, NOBODY_BOUGHT, n, Ids(allowed), (pairs(excluded),), cap)) == expected


def test_the_model_keeps_its_order_and_only_strangers_get_the_fallback():
    graph = graph_of(events(ORDERS))
    model = fitted("item-knn", graph)
    visits = pd.DataFrame({"customer_id": ["lost", "known", "known"], "product_id": ["new", "new", "hoe"]})
    histories = Histories.from_frame(visits)
    allowed = CandidateFilter(graph.products, seen_exclusions(histories, new_only=True))

    lists = personal_lists(model, histories, 2, allowed, {"trending": order(["cup", "tea", "pot"])})

    own = model.top(histories.of(Ids(["known"])), 2, allowed).frame()["product_id"].tolist()
    assert own[0] == "seed"
    assert listed(lists) == [("lost", "cup", "trending"), ("lost", "tea", "trending")] + [
        ("known", product, "personal") for product in own
    ]


def test_a_precomputed_ranking_is_continued_when_exclusions_leave_it_short():
    whole, allowed = order(PRODUCTS), CandidateFilter(Ids(PRODUCTS))
    source = PrecomputedSource(whole.top(NOBODY_BOUGHT, 3, allowed), 3, whole)
    lists = fill({"first": source}, NOBODY_BOUGHT, 2, allowed.products, (pairs([("y", "a"), ("y", "b")]),))
    assert "".join(product for _, product, _ in listed(lists)) == "ab" + "cd" + "ab"


def test_not_bought_leaves_out_purchases_and_new_only_every_event():
    histories = graph_of(
        events({"ann": "pot"}), events({"ann": "tea"}, "view"), events({"ann": "cup"}, "cart")
    ).histories

    def left_out(**options):
        return {product for pairs in seen_exclusions(histories, **options) for product in pairs.frame()["product_id"]}

    assert left_out() == set()
    assert left_out(not_bought=True) == {"pot"}
    assert left_out(new_only=True) == {"pot", "tea", "cup"}


def test_a_score_that_is_not_finite_is_refused():
    with pytest.raises(ModelError, match="not a finite number"):
        fill({"broken": StaticRanking(Ids(["a"]), np.array([np.nan]))}, NOBODY_BOUGHT, 1, Ids(["a"]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Request(n=0), "from 1 to"),
        (lambda: Request(n=10**9), "from 1 to"),
        (lambda: Request(caps=Caps(per_category=0)), "1 or more"),
        (lambda: Filters(min_price=5, max_price=2), "swap"),
        (lambda: Filters(max_price=float("nan")), "not a number"),
    ],
)
def test_an_impossible_request_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
