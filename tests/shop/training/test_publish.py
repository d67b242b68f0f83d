"""Publishing replaces whole lists, writes only what changed, and survives being interrupted."""

import json
import threading

import numpy as np
import pandas as pd
import pytest

from cartgraph.core.errors import ModelError
from cartgraph.cypher import query
from cartgraph.evaluation.backtest import backtest, make_trials
from cartgraph.evaluation.options import BacktestOptions
from cartgraph.evaluation.splits import fixed
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.shop.ingest.pipeline import load_events, load_triples
from cartgraph.shop.model_store import ModelStore
from cartgraph.shop.training.publish import publish, publish_model
from tests.lists.shops import FIVE_LINES, ORDERS, archived, configure, events, fitted, graph_of, tea_shop


def edges(store, types="RECOMMENDED"):
    """Every edge of these types, current or not, in a form that can be compared."""
    found = store.read(f"MATCH (a)-[r:{types}]->(b) RETURN a.id, type(r), b.id, properties(r), a.version")
    return sorted((a, type, b, sorted(facts.items()), version) for a, type, b, facts, version in found)


def stored(store, customer):
    return [record["p.id"] for record in store.read(FIVE_LINES, customer=customer)]


def test_publishing_again_writes_only_the_lists_that_changed(workspace, store):
    assert tea_shop(workspace).rewritten == len(ORDERS)
    assert publish(workspace).edges == 0

    before = edges(store)
    load_events(workspace, events({"hal": "pot"}, day=2))
    assert publish(workspace).rewritten == 1
    changed = set(map(repr, before)) ^ set(map(repr, edges(store)))
    assert changed and all(edge.startswith("('hal'") for edge in changed)
    assert len(edges(store)) == len(before)

    store.write("MATCH (:Customer {id: 'ann'})-[r:RECOMMENDED]->() DELETE r")
    assert publish(workspace).rewritten == 1


def test_the_list_that_a_backtest_scored_is_the_list_that_publish_writes(workspace, store):
    tea_shop(workspace)
    graph, [trial] = read_graph(store), make_trials(["ease"])
    later = graph_of(events({"ann": "tea", "eve": "cup", "hal": "tea"}, day=9)).histories
    scored = backtest(fixed(graph, later), [trial], options=BacktestOptions(k=(10,), groups=("all",), pairs=False))
    publish_model(workspace, ModelStore(workspace.home).add(trial.model, events=0, seconds=0), trial.model, graph)

    lists = scored.results["ease"].lists["all"].frame().groupby("customer_id")["product_id"].agg(list)
    assert lists.to_dict() == {customer: stored(store, customer) for customer in ("ann", "eve", "hal")}


def test_a_reader_polling_during_publishes_sees_only_whole_lists(workspace, store):
    tea_shop(workspace, pause=0.3)
    versions = [archived(workspace, name).version for name in ("popular", "item-knn")]

    def read():
        rows = store.read(query("for_you"), customer="eve")
        return tuple((row["product_id"], row["source"]) for row in rows), tuple(stored(store, "eve"))

    whole, seen, done = [read()], [], threading.Event()

    def poll():
        while not done.is_set():
            seen.append(read())

    reader = threading.Thread(target=poll)
    reader.start()
    try:
        for version in versions * 2:
            publish(workspace, version)
            whole.append(read())
    finally:
        done.set()
        reader.join()
    for which in (0, 1):
        assert {lists[which] for lists in seen} == {lists[which] for lists in whole}
        assert len({lists[which] for lists in whole}) == 2


@pytest.mark.parametrize("step", ["publish/flip", "publish/clear"])
def test_a_publish_that_died_leaves_whole_lists_and_the_next_clears_up(shop, store, monkeypatch, step):
    tea_shop(shop)
    old, write = stored(store, "eve"), Store.write
    archived(shop, "popular")

    def dying(self, cypher, /, **parameters):
        if cypher.splitlines()[0] == query(step).splitlines()[0]:
            raise KeyboardInterrupt
        return write(self, cypher, **parameters)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Store, "write", dying)
        publish(shop)
    meanwhile = stored(store, "eve")
    assert shop.recommend("eve", live=True)["product_id"].tolist() == meanwhile
    assert len(edges(store)) == 2 * 8 * len(ORDERS)

    publish(shop)
    assert stored(store, "eve")[0] == "bag" != old[0]
    assert meanwhile in (old, stored(store, "eve"))
    assert len(edges(store)) == 8 * len(ORDERS)
    assert len(list(shop.home.glob("models/*/evidence-*"))) == 1


def test_a_score_that_is_not_finite_stops_the_publish_and_the_old_lists_stay(workspace, store):
    tea_shop(workspace)
    before, graph = edges(store), read_graph(store)
    model = fitted("popular", graph)
    model.standing[0] = np.nan
    with pytest.raises(ModelError, match="not a finite number"):
        publish_model(workspace, archived(workspace, "popular"), model, graph)
    assert edges(store) == before


def test_settings_shape_stored_and_live_lists_alike(shop, store):
    guest = events({"": "pot tea"}).assign(session_id="order-9")
    clicks = events({"old": "hoe"}, "view", 2), events({"new": "hoe"}, "view", 3)
    tea_shop(shop, guest, *clicks)
    assert {edge[0] for edge in edges(store)} == {*ORDERS, "old", "new"}

    configure(shop, list_length=3, not_bought=True, per_category=1, one_click_lists=1)
    publish(shop)
    assert {edge[0] for edge in edges(store)} == {*ORDERS, "new"}
    assert len(stored(store, "ann")) == 3
    assert not {"pot", "tea", "bag"} & set(stored(store, "ann"))
    assert not {"pot2", "pot3"} <= set(stored(store, "ann"))
    assert shop.recommend("ann", n=3, live=True)["product_id"].tolist() == stored(store, "ann")

    # The visitor with no list is answered from the edges of the product that they viewed.
    [first] = store.read(query("for_you"), customer={"id": "old", "n": 1})
    assert (first["product_id"], first["source"], first["reason"]) == ("seed", "bought_with", "bought with Steel Hoe")


def test_derived_facts_follow_the_events_and_leave_loaded_ones_alone(workspace, store):
    tea_shop(workspace)
    loaded = events({"x": "tea hoe"}).rename(columns={"product_id": "object"})[["object"]]
    load_triples(workspace, loaded.assign(subject="pot", predicate="also_bought"))

    def also_bought(product):
        return {b: dict(facts) for a, _, b, facts, _ in edges(store, "ALSO_BOUGHT") if a == product}

    assert also_bought("hoe")["seed"] == {"derived": True}
    store.write("MATCH (p:Product) WHERE p.id IN ['seed', 'tea'] SET p.available = false")
    publish(workspace)
    assert "seed" not in also_bought("hoe")
    assert all(also_bought("pot")[id]["stated"] and "derived" not in also_bought("pot")[id] for id in ("tea", "hoe"))
    assert len(read_graph(store).triples_of("ALSO_BOUGHT")) == 2

    # Three of the eight orders hold tea, and each of them a teapot.
    rules = {(a, b): dict(facts) for a, _, b, facts, _ in edges(store, "ASSOCIATED_WITH")}
    assert rules["Kitchen > Tea", "Kitchen > Teapots"] == {
        "support": 3 / 8,
        "confidence": 1,
        "degree": 1,
        "model": "rules",
    }


def test_a_model_trained_elsewhere_is_published_from_its_folder(shop, store, cli, tmp_path):
    assert "cartgraph run" in cli("publish").stderr
    assert "cartgraph run" in cli("recommend", "ann").stderr
    tea_shop(shop)
    assert shop.recommend(cart="hoe", n=1)["product_id"].tolist() == ["seed"]

    fitted("popular", read_graph(store)).save(tmp_path / "theirs")
    assert json.loads(cli("publish", tmp_path / "theirs", "--format", "json").stdout)["model"] == "popular"
    assert stored(store, "eve")[:2] == ["bag", "pot"]
    # The shop that had the old model open needs no restart.
    assert shop.recommend(cart="hoe", n=1)["product_id"].tolist() == ["bag"]

    strange = events({"x": "other"})
    fitted("popular", graph_of(strange, products=strange[:0])).save(tmp_path / "strange")
    assert "none of this shop's products" in cli("publish", tmp_path / "strange").stderr
    assert "no model in" in cli("publish", tmp_path / "absent").stderr


def test_a_product_loaded_after_the_publish_has_alternatives_at_once(shop):
    tea_shop(shop)
    new = {"product_id": ["spade", "mug"], "name": ["Green Spade", "Big Cup"], "category": ["Garden", None]}
    shop.load_products(pd.DataFrame(new))
    for product, expected in (("spade", {"hoe", "seed"}), ("mug", {"cup"})):
        in_cypher = [row["product_id"] for row in shop.store.read(query("similar"), product=product, n=10)]
        assert set(in_cypher[: len(expected)]) == expected
        assert shop.similar(product, max_price=99)["product_id"][0] == in_cypher[0]
    shop.publish()
    assert shop.store.read("MATCH (a)-[r:SIMILAR_TO]->() WHERE r.version <> a.version RETURN r") == []
