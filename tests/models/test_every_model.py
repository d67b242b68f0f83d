"""What every model in the registry must do."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.errors import ModelError, SettingsError
from cartgraph.core.model import CandidateFilter, FitOptions
from cartgraph.core.vocabulary import DAY, NEVER
from cartgraph.evaluation.splits import at_date
from cartgraph.models.registry import MODELS, load_model, make_model
from tests.models.tiny import events, random_events, shop

pytestmark = pytest.mark.parametrize("name", MODELS)

SMALL = {"dimension": 8, "epochs": 2}
CUT = 100 * DAY
LOG = random_events(seed=0)
GRAPH = shop(LOG)
EVERY_PAIR = Pairs.from_ids(
    *zip(*pd.MultiIndex.from_product([GRAPH.customers.values, GRAPH.products.values]), strict=True)
)


def fit(name, graph, **training):
    fields = make_model(name).Settings.model_fields
    settings = {key: value for key, value in SMALL.items() if key in fields}
    model = make_model(name, settings | ({"nacf": SMALL} if "nacf" in fields else {}))
    model.fit(graph, FitOptions(**training))
    return model


@cache
def usual(name):
    return fit(name, GRAPH)


def raw(model, graph=GRAPH):
    return model.raw_score(graph.histories, EVERY_PAIR)


def lists(model, histories=GRAPH.histories, n=5):
    return model.top(histories, n).frame()


def test_scores_are_finite_and_tell_products_apart(name):
    scores = usual(name).score(GRAPH.histories, EVERY_PAIR)
    assert np.isfinite(raw(usual(name))).all()
    assert 0 <= scores.min() < scores.max() <= 1


def test_lists_are_full_ordered_and_hold_only_what_is_allowed(name):
    own = GRAPH.histories.pairs()
    allowed = CandidateFilter(Ids(GRAPH.products[2:]), (own,))
    found = usual(name).top(GRAPH.histories, 5, allowed).frame()
    assert found.groupby("customer_id").product_id.nunique().tolist() == [5] * len(GRAPH.customers)
    assert (found.groupby("customer_id").score.diff().dropna() <= 0).all()
    assert not found.product_id.isin(GRAPH.products[:2]).any()
    assert found.merge(own.frame()).empty


def test_a_list_does_not_depend_on_who_else_is_asked(name):
    together = lists(usual(name)).query("customer_id == 'c7'")
    alone = lists(usual(name), GRAPH.histories.of(Ids(["c7"])))
    assert alone.product_id.tolist() == together.product_id.tolist()


def test_the_same_seed_gives_the_same_scores_whatever_the_order_of_the_log(name):
    again = fit(name, shop(LOG.sample(frac=1, random_state=1)))
    np.testing.assert_array_equal(raw(again), raw(usual(name)))


def test_a_saved_model_gives_the_same_lists_and_calibrated_scores(name, tmp_path):
    model = fit(name, GRAPH, calibrate=True)
    model.save(tmp_path)
    loaded = load_model(tmp_path)
    pd.testing.assert_frame_equal(lists(loaded), lists(model))
    np.testing.assert_allclose(*(one.score(GRAPH.histories, EVERY_PAIR) for one in (loaded, model)), rtol=1e-6)


def test_people_and_products_that_it_never_saw_get_an_answer(name):
    log = events("visitor p3 view 101", "lost unheard-of cart 101", "c1 unheard-of purchase 101")
    people = ["visitor", "lost", "c1", "blank"]
    histories = Histories.from_frame(log, people)
    assert lists(usual(name), histories).groupby("customer_id").size().to_dict() == dict.fromkeys(people, 5)
    pairs = Pairs.from_ids(["visitor", "c1", "nobody", "c1"], ["p6", "unheard-of", "p6", "unsold"])
    assert np.isfinite(usual(name).raw_score(histories, pairs)).all()


def test_duplicate_events_put_no_product_in_a_list_twice(name):
    doubled = shop(pd.concat([LOG, LOG]))
    found = lists(fit(name, doubled), doubled.histories)
    assert len(found.drop_duplicates(["customer_id", "product_id"])) == 5 * len(GRAPH.customers)


@pytest.mark.parametrize("lines", [["ann tea"], ["ann tea view 1", "ann pot cart 2", "ann cup purchase 3"]])
def test_a_graph_with_one_customer_is_enough(name, lines):
    graph = Graph.from_frames(events(*lines))
    found = lists(fit(name, graph, calibrate=True), graph.histories)
    assert sorted(found.product_id) == list(graph.products)


def test_a_graph_with_no_events_and_a_misspelt_setting_are_refused(name):
    with pytest.raises(ModelError, match="no events"):
        fit(name, GRAPH.before(0))
    with pytest.raises(SettingsError, match="no setting dimensoin"):
        make_model(name, {"dimensoin": 8})


def test_nothing_after_the_cut_moves_a_score(name):
    """The future brings new customers and products, and refunds of purchases from before the cut."""
    refunded = (LOG.event == "purchase") & (LOG.index % 4 == 0)
    future = random_events(seed=1, customers=40, products=30, days=(100, 200)).assign(undone=NEVER)
    whole = shop(pd.concat([LOG.assign(undone=np.where(refunded, CUT + DAY, NEVER)), future]))
    train = at_date(whole, CUT).train
    np.testing.assert_array_equal(raw(fit(name, train), train), raw(usual(name)))
    # The test can fail: a cut that comes ten days late does move them.
    assert not np.array_equal(raw(fit(name, whole.before(CUT + 10 * DAY)), train), raw(usual(name)))
