"""What the blend learns from a shop's own past."""

import gc
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import CandidateFilter, FitOptions
from cartgraph.core.vocabulary import DAY, NEVER
from cartgraph.models.blend.candidates import CandidateSet
from cartgraph.models.blend.history_features import HistoryFeatures
from cartgraph.models.blend.history_similarity import SHARPNESS, history_similarity
from cartgraph.models.blend.model import graded_relevance
from cartgraph.models.blend.product_features import impute_unsold
from cartgraph.models.blend.queries import RequestKind, folds, temporal_queries
from cartgraph.models.nacf.aggregation import Layer
from cartgraph.models.registry import load_model, make_model
from tests.models.tiny import triples

COLUMNS = ["customer_id", "product_id", "event", "time"]


def weekly(reorders):
    """Each week a customer buys two neighbouring products: the same ones as ever, or ones they never had."""
    rng, rows = np.random.default_rng(0), []
    for customer in range(150):
        pairs = rng.permutation(40)
        for week in range(12):
            pair = pairs[week % 2 if reorders else week]
            rows += [(f"c{customer}", f"p{2 * pair + half}", "purchase", week * 7 * DAY + customer) for half in (0, 1)]
    return Graph.from_frames(pd.DataFrame(rows, columns=COLUMNS))


def fitted(graph, dimension=8, epochs=4):
    model = make_model("blend", {"nacf": {"dimension": dimension, "epochs": epochs}})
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


def test_a_saved_model_ranks_alike_and_its_attributions_add_up_to_its_scores(grocer, tmp_path):
    graph, model = grocer
    model.save(tmp_path)
    loaded, history = load_model(tmp_path), graph.histories.of(Ids(["c0"]))
    found = loaded.top(history, 80).frame()
    pd.testing.assert_frame_equal(found, model.top(history, 80).frame())

    reranker, candidates = loaded.rerankers.for_kind(RequestKind.CUSTOMER), CandidateSet(loaded.generators, history)
    rows = loaded.products.find(found["product_id"])
    parts = [reranker.attributions(candidates.features(np.array([0]), np.array([row]))) for row in rows]
    assert np.ptp(found["score"] - [sum(one.values()) for one in parts]) < 0.01 * np.ptp(found["score"])
    best, worst = (loaded.shares(history, product) for product in found["product_id"].iloc[[0, -1]])
    assert best["they viewed or bought it before"] > 0 and "they viewed or bought it before" not in worst
    assert sum(map(abs, best.values())) == pytest.approx(1)


def test_a_list_of_new_products_is_explained_by_the_reranker_that_ordered_it(grocer):
    graph, model = grocer
    history = graph.histories.of(Ids(["c0"]))
    allowed = CandidateFilter(excluded=(history.pairs(),))
    listed = model.top(history, 5, allowed)
    np.testing.assert_allclose(model.for_history(history, allowed).raw_score(history, listed), listed.score, atol=1e-4)
    assert not np.allclose(model.raw_score(history, listed), listed.score, atol=1e-4)


def test_a_new_product_gets_into_the_ordinary_lists_of_those_who_like_its_kind():
    """Each customer reads, one by one, books of one of ten series. Series 0 has just had a new one."""
    rng = np.random.default_rng(0)
    rows = [
        (f"c{customer}", f"s{customer % 10}-{book}", "purchase", (week * 14 + customer % 14) * DAY)
        for customer in range(200)
        for week, book in enumerate(rng.permutation(12)[:6])
    ]
    books = [f"s{series}-{book}" for series in range(10) for book in range(12)] + ["s0-new"]
    series = triples("Product", "IN_CATEGORY", "Category", {book: book[:2] for book in books})
    graph = Graph.from_frames(pd.DataFrame(rows, columns=COLUMNS), pd.DataFrame({"product_id": books}), series)
    lists = fitted(graph, dimension=16, epochs=8).top(graph.histories, 8).frame()
    offered = set(lists.query("product_id == 's0-new'")["customer_id"])
    fans = {f"c{customer}" for customer in range(0, 200, 10)}
    assert len(offered & fans) >= 10 > len(offered - fans)


def test_an_unsold_product_takes_the_popularity_of_those_that_share_its_attributes():
    attributes = csr_array(np.array([[1, 0], [1, 0], [0, 1], [1, 0], [0, 0]], np.float32))
    imputed = impute_unsold(np.array([5.0, 3, -2, -9, -9]), np.array([1, 1, 1, 0, 0], bool), attributes)
    assert imputed.tolist() == [5, 3, -2, 2 + (3 + 1) / (2 + 2), -9]  # shrunk towards the mean, which is 2


def test_a_visitors_targets_are_the_views_that_follow_and_the_next_one_counts_most():
    rows = [(f"v{visitor}", f"p{step}", "view", visitor * DAY + step) for visitor in range(30) for step in range(4)]
    graph = Graph.from_frames(pd.DataFrame(rows, columns=COLUMNS))
    queries = temporal_queries(graph.before(10 * DAY), graph, NEVER, np.random.default_rng(0))[0]
    seen = np.diff(queries.histories.starts)
    person, product = np.indices((20, 4)).reshape(2, -1)
    expected = np.where(product < seen[person], 0, 1 / np.maximum(1 + product - seen[person], 1) ** 2)
    np.testing.assert_allclose(graded_relevance(queries.targets[RequestKind.VISITOR], person, product), expected)


@pytest.mark.parametrize("dated", [True, False])
def test_no_training_target_is_in_the_graph_that_the_generators_learn_from(dated):
    graph = weekly(reorders=False)
    log = graph.histories.pairs().frame()
    graph = graph if dated else Graph.from_frames(log, log[["product_id"]].drop_duplicates())
    kinds = set()
    for past, query_sets in folds(graph, make_model("blend").settings, np.random.default_rng(0)):
        for kind, targets in (pair for queries in query_sets for pair in queries.targets.items()):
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
    small.generators = replace(model.generators)  # without the cached head
    monkeypatch.setattr("cartgraph.models.blend.generators.HEAD", 10)
    assert len(small.generators.head) == 10 < len(model.generators.head)
    person, product = np.indices((2, 80)).reshape(2, -1)
    scores = [f"{name}: score" for name in model.generators.models]
    ours, whole = (CandidateSet(one.generators, history).features(person, product) for one in (small, model))
    np.testing.assert_allclose(ours.select(scores).table, whole.select(scores).table, atol=1e-4)
    tail = Ids(np.delete(graph.products.values, small.generators.head))
    found = small.top(history, 70, CandidateFilter(tail)).frame()
    assert found.groupby("customer_id")["product_id"].agg(set).tolist() == [set(tail)] * 2


def test_no_feature_is_out_of_bounds_when_a_history_leaves_a_generator_nothing_to_say(grocer):
    graph, model = grocer
    table = CandidateSet(model.generators, graph.histories).features(*np.indices((150, 80)).reshape(2, -1)).table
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


def test_history_similarity_in_padded_buckets_equals_each_pairs_own(monkeypatch):
    monkeypatch.setattr("cartgraph.models.blend.history_similarity.BUCKET_NUMBERS", 600)
    rng = np.random.default_rng(0)
    vectors = torch.nn.functional.normalize(torch.from_numpy(rng.normal(size=(22, 16))).float())
    sizes, counts = rng.integers(13, size=40), rng.integers(9, size=40)
    person, source = (
        torch.arange(40).repeat_interleave(torch.tensor(sizes)),
        torch.tensor(rng.integers(20, size=sizes.sum())),
    )
    age, product = torch.zeros(len(person)), torch.tensor(rng.integers(22, size=counts.sum()))
    layer = Layer(source, person, person, age, age, torch.tensor(sizes.cumsum() - sizes))
    weights = layer.softmax(torch.tensor(rng.normal(size=len(person))).float())
    found = history_similarity(layer, vectors, weights, counts, product).T
    for ours, who, candidate in zip(found, np.repeat(np.arange(40), counts), product, strict=True):
        own, attention = source[person == who], weights[person == who]
        cosines, expected = vectors[own] @ vectors[candidate] * (own != candidate), [0] * 4
        if len(own):
            soft_maximum = (attention @ (SHARPNESS * cosines).exp()).log() / SHARPNESS
            expected = [attention @ cosines, cosines.mean(), soft_maximum, cosines.max()]
        np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_history_features_are_counted_as_by_hand():
    rows = [("a", "tea", "purchase", day * DAY) for day in (0, 10, 20)] + [("a", "pot", "view", 25 * DAY)]
    product_features = {name: np.zeros(2) for name in ("price", "audience", "season")}
    history = HistoryFeatures.of(Histories.from_frame(pd.DataFrame(rows, columns=COLUMNS)), 35 * DAY, product_features)
    wanted = {
        "purchases": [0, 3],
        "days since touched": [10, 15],
        "reorder interval": [np.nan, 10],
        "overdue": [np.nan, 1.5],
    }
    np.testing.assert_equal({name: history.of_pairs[name].tolist() for name in wanted}, wanted)  # pot, then tea
    assert (history.of_people["visits"], history.of_people["idle"], history.of_people["tenure"]) == (4, 10, 35)
