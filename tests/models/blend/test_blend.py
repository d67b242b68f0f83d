"""What the blend learns from a shop's own habits."""

import gc
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import CandidateFilter, FitOptions
from cartgraph.core.vocabulary import DAY
from cartgraph.models.blend.candidates import CandidateSet
from cartgraph.models.blend.generators import QuickUserKnn
from cartgraph.models.blend.history_features import HistoryFeatures
from cartgraph.models.blend.queries import RequestKind, folds
from cartgraph.models.blend.signals import by_visit
from cartgraph.models.registry import load_model, make_model
from cartgraph.models.validation import hold_out

COLUMNS = ["customer_id", "product_id", "event", "time"]
SMALL = {"nacf": {"dimension": 8, "epochs": 4}}


def weekly(reorders):
    """Each week a customer buys two neighbouring products: the same ones as ever, or ones they never had."""
    rng, rows = np.random.default_rng(0), []
    for customer in range(150):
        pairs = rng.permutation(40)
        for week in range(12):
            pair = pairs[week % 2 if reorders else week]
            rows += [(f"c{customer}", f"p{2 * pair + half}", "purchase", week * 7 * DAY + customer) for half in (0, 1)]
    return Graph.from_frames(pd.DataFrame(rows, columns=COLUMNS))


def fitted(graph):
    model = make_model("blend", SMALL)
    model.fit(graph, FitOptions())
    return model


@pytest.fixture(scope="module")
def grocer():
    graph = weekly(reorders=True)
    return graph, fitted(graph)


def repeat_share(graph, model):
    return len(model.top(graph.histories, 4).frame().merge(graph.histories.pairs().frame())) / (4 * 150)


def test_it_learns_whether_customers_buy_the_same_thing_again(grocer):
    bookshop = weekly(reorders=False)
    assert repeat_share(*grocer) > 0.95
    assert repeat_share(bookshop, fitted(bookshop)) < 0.05


def test_a_strangers_cart_gets_what_is_bought_with_it(grocer):
    carts = Histories.from_frame(
        pd.DataFrame([(f"v{p}", f"p{p}", "cart", 90 * DAY) for p in (0, 7, 30)], columns=COLUMNS)
    )
    found = grocer[1].top(carts, 1, CandidateFilter(excluded=(carts.pairs(),))).frame()
    assert found["product_id"].tolist() == ["p1", "p6", "p31"]


def test_a_list_is_as_long_as_asked_beyond_the_usual_candidates(grocer):
    graph, model = grocer
    assert len(set(model.top(graph.histories.of(Ids(["c0"])), 80).product)) == 80


def test_saved_trees_rank_alike_and_give_each_signals_share(grocer, tmp_path):
    graph, model = grocer
    model.save(tmp_path)
    loaded, history = load_model(tmp_path), graph.histories.of(Ids(["c0"]))
    found = loaded.top(history, 10).frame()
    pd.testing.assert_frame_equal(found, model.top(history, 10).frame())
    shares = loaded.shares(history, found["product_id"][0])
    assert sum(map(abs, shares.values())) == pytest.approx(1)
    unlikely = loaded.top(history, 80).frame()["product_id"].iloc[-1]
    assert sum(shares.values()) > 0 > sum(loaded.shares(history, unlikely).values())


@pytest.mark.parametrize("dated", [True, False])
def test_no_practice_answer_is_in_the_graph_that_the_inputs_learn_from(dated):
    graph = weekly(reorders=False)
    log = graph.histories.pairs().frame()
    graph = graph if dated else Graph.from_frames(log, log[["product_id"]].drop_duplicates())
    kinds = set()
    for past, questions in folds(graph, make_model("blend").settings, np.random.default_rng(0)):
        for kind, targets in (pair for question in questions for pair in question.targets.items()):
            kinds.add(kind)
            if kind in (RequestKind.VISITOR, RequestKind.VISITOR_NEW):
                assert targets.events.time.min() > past.now
            else:
                assert targets.pairs().frame().merge(past.histories.pairs().frame()).empty
    assert kinds >= {
        RequestKind.CUSTOMER,
        RequestKind.CUSTOMER_NEW,
        RequestKind.VISITOR_NEW if dated else RequestKind.UNSOLD,
    }


def test_products_beyond_the_head_are_scored_like_any_other_and_found_when_asked_for(grocer, monkeypatch):
    graph, model = grocer
    history, small = graph.histories.of(Ids(["c0", "c1"])), copy(model)
    small.inputs = replace(model.inputs)  # without the cached head
    monkeypatch.setattr("cartgraph.models.blend.generators.HEAD", 10)
    assert len(small.inputs.head) == 10 < len(model.inputs.head)
    person, product = np.indices((2, 80)).reshape(2, -1)
    ours, whole = (
        CandidateSet(one.inputs, history).features(person, product).matching("*: score") for one in (small, model)
    )
    np.testing.assert_allclose(ours, whole, atol=1e-4)
    tail = Ids(np.delete(graph.products.values, small.inputs.head))
    found = small.top(history, 70, CandidateFilter(tail)).frame()
    assert found.groupby("customer_id")["product_id"].agg(set).tolist() == [set(tail)] * 2


def test_no_feature_is_out_of_bounds_when_a_history_leaves_an_input_nothing_to_say(grocer):
    graph, model = grocer
    table = CandidateSet(model.inputs, graph.histories).features(*np.indices((150, 80)).reshape(2, -1)).table
    assert np.nanmax(np.abs(table)) < 1000


def test_a_batchs_arrays_are_freed_without_the_cycle_collector(grocer):
    graph, model = grocer
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        model.top(graph.histories, 4)
        gc.collect()
        assert not [one for one in gc.garbage if isinstance(one, torch.Tensor | Histories)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()


def test_visits_of_a_graph_with_hidden_pairs_can_hide_pairs_of_their_own(grocer):
    visits = by_visit(grocer[0].hiding(hold_out(grocer[0], 0)))
    held = hold_out(visits, 0)
    assert len(visits.hiding(held).hidden) == len(held) > 0


def test_people_with_one_product_do_not_crowd_out_the_neighbours_who_have_more():
    rows = [(f"c{number}", "tea") for number in range(600)] + [("z", "tea"), ("z", "pot")]
    model = QuickUserKnn()
    model.fit(graph := Graph.from_frames(pd.DataFrame(rows, columns=COLUMNS[:2])), FitOptions())
    scores = model.sparse_scores(graph.histories.of(Ids(["c0"])))
    assert set(graph.products[scores.indices]) == {"tea", "pot"}


def test_habits_are_counted_as_by_hand():
    rows = [("a", "tea", "purchase", day * DAY) for day in (0, 10, 20)] + [("a", "pot", "view", 25 * DAY)]
    statistics = {name: np.zeros(2) for name in ("price", "audience", "season")}
    history = HistoryFeatures.of(Histories.from_frame(pd.DataFrame(rows, columns=COLUMNS)), 35 * DAY, statistics)
    wanted = {
        "purchases": [0, 3],
        "days since touched": [10, 15],
        "reorder interval": [np.nan, 10],
        "overdue": [np.nan, 1.5],
    }
    np.testing.assert_equal({name: history.pairs[name].tolist() for name in wanted}, wanted)  # pot, then tea
    assert (history.people["visits"], history.people["idle"], history.people["tenure"]) == (4, 10, 35)
