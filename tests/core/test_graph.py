"""Cutting and saving a graph."""

import json

import numpy as np
import pandas as pd
import pytest

from cartgraph.core.data.graph import TRIPLE_COLUMNS, Graph
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.errors import ModelError
from cartgraph.core.vocabulary import DAY, NEVER, UNDATED

EVENTS = pd.DataFrame(
    [
        ("ann", "pot", "view", UNDATED, NEVER),
        ("ann", "pot", "purchase", 1 * DAY, 5 * DAY),
        ("ann", "cup", "purchase", 2 * DAY, NEVER),
        ("bo", "cup", "view", 3 * DAY, NEVER),
        ("cy", "late", "cart", 9 * DAY, NEVER),
    ],
    columns=["customer_id", "product_id", "event", "time", "undone"],
)
PRODUCTS = pd.DataFrame({"product_id": ["unsold", "pot"], "name": ["Émoji 🫖", None]})
TRIPLES = pd.DataFrame([("Product", "unsold", "OF_BRAND", "Brand", "a:b")], columns=TRIPLE_COLUMNS)


@pytest.fixture
def graph():
    return Graph.from_frames(EVENTS, PRODUCTS, TRIPLES)


def standing(graph):
    events = graph.events
    return list(zip(graph.customers[events.person], graph.products[events.product], events.kind.tolist(), strict=True))


def test_a_purchase_counts_until_its_refund_and_an_undated_event_always(graph):
    assert standing(graph.before(0)) == [("ann", "pot", 0)]
    assert ("ann", "pot", 2) in standing(graph.before(5 * DAY))
    assert ("ann", "pot", 2) not in standing(graph.before(5 * DAY + 1))
    assert ("ann", "pot", 2) not in standing(graph)


def test_thinning_keeps_whole_histories_every_product_and_the_same_people_as_the_log_grows():
    rows = [(f"c{c}", f"p{c + n}") for c in range(400) for n in range(1 + c % 5)]
    smaller, graph = (
        Graph.from_frames(pd.DataFrame(part, columns=["customer_id", "product_id"])) for part in (rows[:-12], rows)
    )
    thin = graph.subsample(300)
    assert 300 <= len(thin.events) < 305 and list(thin.products) == list(graph.products)
    assert standing(thin) == [row for row in standing(graph) if row[0] in set(thin.customers)]
    assert len(set(thin.customers) ^ set(smaller.subsample(300).customers)) <= 8
    assert len(graph.subsample(1).customers) == 1 and graph.subsample(len(rows)) is graph


def test_a_cut_forgets_whoever_and_whatever_came_later_but_keeps_the_catalogue(graph):
    past = graph.before(4 * DAY)
    assert (list(past.customers), list(past.products)) == (["ann", "bo"], ["cup", "pot", "unsold"])
    [subject], [object] = past.triples.subject, past.triples.object
    assert (past.products[subject], past.labelled["Brand"][1][object - past.labelled["Brand"][0]]) == ("unsold", "a:b")


def test_a_held_out_pair_loses_every_kind_of_event(graph):
    rest = graph.without(Pairs.from_ids(["ann", "nobody"], ["pot", "cup"]))
    assert standing(rest) == [("ann", "cup", 2), ("bo", "cup", 0), ("cy", "late", 1)]


def test_the_order_of_the_rows_does_not_matter(graph):
    assert standing(Graph.from_frames(EVENTS[::-1], PRODUCTS[::-1], TRIPLES)) == standing(graph)


def test_ages_run_from_now_or_from_a_later_event_of_the_same_person(graph):
    assert graph.histories.of(Ids(["cy", "ann"])).ages(4 * DAY).tolist() == [0, 0, 2]


def test_a_snapshot_comes_back_whole(graph, tmp_path):
    graph.save(tmp_path)
    again = Graph.load(tmp_path)
    for table in ("log", "triples", "catalogue"):
        np.testing.assert_equal(getattr(again, table).arrays(), getattr(graph, table).arrays())
    assert standing(again) == standing(graph)


def test_a_newer_or_damaged_or_missing_snapshot_is_refused(graph, tmp_path):
    with pytest.raises(ModelError, match="no snapshot in"):
        Graph.load(tmp_path)
    graph.save(tmp_path)
    (tmp_path / "snapshot.safetensors").write_bytes(b"cut off")
    with pytest.raises(ModelError, match="damaged"):
        Graph.load(tmp_path)
    (tmp_path / "snapshot.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match=r"format 99.*upgrade"):
        Graph.load(tmp_path)
