"""A format 1 graph, as the release that wrote it left it, migrates whole when something first writes to it."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from cartgraph import Shop
from cartgraph.core.ids import key_of, stored_id
from cartgraph.core.vocabulary import RESULT_TYPES
from cartgraph.graphstore import aliases, event_totals, schema
from cartgraph.graphstore.administration import erasure
from cartgraph.graphstore.administration.backup_batches import Batch, write_batch
from tests.shop.ingest.test_load import frame, graph


@pytest.fixture
def old_shop(shop):
    """The graph of the format 1 sample, written without the migration that a restore would run."""
    schema.claim(shop.store, "test")
    with ZipFile(Path(__file__).parent / "1" / "backup.zip") as backup:
        for line in backup.read("graph.jsonl").splitlines():
            write_batch(shop.store, Batch(*json.loads(line)))
        shop.home.mkdir()
        backup.extract("id.key", shop.home)
    assert schema.check(shop.store) == 1
    return shop


def test_a_killed_migration_resumes_and_the_old_facts_outlast_every_later_load(old_shop, monkeypatch):
    shop, store = old_shop, old_shop.store
    before, events = graph(store), shop.status().events
    post = frame("customer_id,product_id,event\nC1,P1,view")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(event_totals, "recount", lambda _: 1 / 0)
        shop.load_events(post, posted=True)
    assert schema.check(store) == 1

    [(customer, product, order)] = store.read(
        "MATCH (c)-[r:BOUGHT]->(p) WHERE c.guest IS NULL AND r.origins IS NULL AND r.count = size(r.times) "
        "RETURN c.id, p.id, r.sessions[0] ORDER BY c.id, p.id LIMIT 1"
    )
    again = frame(f"customer_id,product_id,order_id,time,status\n{customer},{product},{order},2001-01-01,paid")
    loads = [shop.load_events(post, posted=True), shop.load_events(again)]
    assert schema.check(store) == 2 and shop.status().events == events | {"view": events["view"] + 1}
    loads.append(shop.load_events(again.assign(status="refunded")))
    assert shop.status().events["purchase"] == events["purchase"] - 1
    loads += [
        shop.load_products(frame("product_id,sku,name\nP1,P3,Renamed"), complete=True),
        shop.load_aliases(frame("alias,id,kind\nC3,C1,customer\nP4,P5,product")),
        shop.load_rules(frame("action,target\nboost,P6"), complete=True),
        shop.load_customers(frame("customer_id,age\nC2,99")),
    ]
    assert shop.loads()["id"].tolist() == [7, 6, 5, 4, 3, 2, 1]
    shop.unload(load.load_id for load in loads)

    def facts(rows):
        """Merging two ids deletes what was published for one of them, which the next publish writes again."""
        hidden = ("version", "model_version")
        return [
            [*names, {name: value for name, value in properties.items() if name not in hidden}]
            for *names, properties in rows
            if names[0] != ["Alias"] and not (properties.get("derived") or (names[2:] and names[2] in RESULT_TYPES))
        ]

    assert facts(graph(store)) == facts(before)
    assert aliases.resolve(store, "customer", ["C3", "C4"]) == ["C3", "C3"]
    assert shop.rules()[["action", "target", "products"]].values.tolist() == [["pin", "P1", 1], ["block", "P2", 1]]


def test_opening_the_shop_hashes_the_ids_that_are_names_and_the_forgotten_stay_forgotten(old_shop):
    store, key = old_shop.store, key_of(old_shop.home)
    erasure.erase(store, key, ["Cy Gone"])
    store.write("MATCH (a:Customer {id: 'C1'}), (b:Customer {id: 'C2'}) SET a.id = 'Ann Smith', b.id = 'ann smith'")
    store.write("MATCH (a:Alias {id: 'customer:C4'}) SET a.id = 'customer:Bo Jones'")
    store.write(
        "MATCH ()-[r]->() WHERE 'C4' IN r.origins SET r.origins = [id IN r.origins | replace(id, 'C4', 'Bo Jones')]"
    )
    stored = "MATCH (c:Customer)-[r:VIEWED]->() WHERE c.id IN $ids RETURN sum(size(r.times))"
    [(views,)] = store.read(stored, ids=["Ann Smith", "ann smith"])
    with Shop() as shop:
        assert schema.check(shop.store) == 2
        assert store.read(stored, ids=[stored_id("ANN SMITH", key)])[0][0] == views > 0
        assert aliases.resolve(store, "customer", [stored_id("Bo Jones", key)]) == ["C3"]
        assert not any(name in str(graph(store, provenance=True)).lower() for name in ("ann smith", "bo jones"))
        assert shop.load_events(frame("customer_id,product_id,event\nCy Gone,P1,view")).stored == 0
