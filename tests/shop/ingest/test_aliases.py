"""One person and one product under many ids, and erasing a person."""

import json
import random

import pandas as pd
import pytest

from cartgraph.core.ids import key_of, stored_id
from cartgraph.cypher import query
from cartgraph.loaders.tables.aliases import groups
from cartgraph.shop.ingest.fact_writers import alias_writer
from tests.lists.shops import archived, events, tea_shop
from tests.shop.ingest.test_load import empty, frame, graph


def aliases(text, kind="customer"):
    return pd.DataFrame([(*pair.split(">"), kind) for pair in text.split()], columns=["alias", "id", "kind"])


def counts(store, type="BOUGHT"):
    return {(c, p): count for c, p, count in store.read(f"MATCH (c)-[r:{type}]->(p) RETURN c.id, p.id, r.count")}


@pytest.mark.parametrize(
    ("statements", "kind", "meanings"),
    [
        ("ab bc cd", "customer", "dddd"),
        ("ab bc ca", "customer", "aaa"),
        ("ab bc cb", "customer", "bbb"),
        ("ab ba bc", "customer", "ccc"),
        ("ab ac bc", "customer", "ccc"),
        ("ab bc bd", "customer", "bbcd"),
        ("ab bc bd", "product", "cccc"),
    ],
)
def test_chains_and_cycles_resolve_and_a_shared_alias_joins_no_two_people(statements, kind, meanings):
    [group] = groups(map(tuple, statements.split()), kind)
    assert "".join(meant for _, meant in sorted(group.meanings.items())) == meanings


def test_events_and_aliases_in_any_order_end_in_the_same_graph(shop, monkeypatch):
    monkeypatch.setattr(alias_writer, "IDS_A_MERGE", 3)
    rng = random.Random(0)

    def log():
        kinds = ["view", "purchase", "purchase", "refund"]
        rows = [
            (
                rng.choice("abcdefgh"),
                rng.choice("pqrs"),
                rng.choice(kinds),
                f"2025-01-0{rng.randint(1, 2)}",
                f"o{n % 2}",
            )
            for n in range(60)
        ]
        return pd.DataFrame(rows, columns=["customer_id", "product_id", "event", "time", "session_id"]).assign(
            quantity=[rng.randint(1, 3) for _ in rows]
        )

    catalogue = frame("product_id,name,available\np,Pot,no\ns,Saucer,yes")
    loads = [(shop.load_events, log()), (shop.load_events, log()), (shop.load_products, catalogue)]
    loads += [
        (shop.load_aliases, pd.concat([aliases("a>b d>e g>h"), aliases("p>q", "product")])),
        (shop.load_aliases, pd.concat([aliases("b>c e>d g>new"), aliases("q>r", "product")])),
    ]
    graphs = []
    for order in ((0, 1, 2, 3, 4), (4, 3, 2, 1, 0), (0, 3, 2, 4, 1)):
        empty(shop.store)
        for at in order:
            loads[at][0](loads[at][1])
        graphs.append(graph(shop.store))
    assert graphs[0] == graphs[1] == graphs[2]
    assert not any(load(source).changed for load, source in loads)
    assert {customer for customer, _ in counts(shop.store)} == set("cdfgh")
    products = shop.store.read("MATCH (p:Product) RETURN p.id, p.name, p.available ORDER BY p.id")
    assert [tuple(record) for record in products] == [("r", "Pot", False), ("s", "Saucer", True)]


def test_an_order_from_two_sources_counts_once_and_either_id_finds_the_person(shop):
    tea_shop(shop)
    analytics = frame("""customer_id,product_id,event,time,order_id
        v1,pot,view,2025-03-05T09:00:00Z,
        v1,pot,purchase,2025-03-05T09:05:07Z,1001
        v1,hoe,purchase,2025-03-06T10:00:03Z,
        v1,pot,purchase,2025-03-09T09:05:07Z,1002""")
    orders = frame("""email,sku,time,order_id
        Zoe@example.com,pot,2025-03-05T10:05:00Z,#1001
        zoe@example.com,hoe,2025-03-06T10:00:00Z,#1007""")
    shop.load_events(analytics)
    shop.load_events(orders, event="purchase")
    report = shop.load_aliases(aliases("v1>ZOE@example.com v8>v9"))
    zoe = stored_id("zoe@example.com", key_of(shop.home))
    assert {pair: count for pair, count in counts(shop.store).items() if pair[0] in (zoe, "v1")} == {
        (zoe, "pot"): 2,
        (zoe, "hoe"): 1,
    }
    assert report.notes == ["Kept for later, since no customer in the graph has either id yet: v8."]
    assert shop.status().events["purchase"] == 20 + 3
    shop.publish()
    lists = shop.recommend(["v1", "zoe@example.com"]).groupby("customer_id")["product_id"].agg(list)
    stored = shop.store.read(query("for_you"), customer="v1")
    assert lists["v1"] == lists["zoe@example.com"] == [row["product_id"] for row in stored]
    assert stored[0]["source"] == "personal"


def test_a_product_that_takes_another_id_is_listed_under_that_one_at_once(shop):
    tea_shop(shop)
    assert "hoe" in set(shop.recommend(cart="seed")["product_id"])
    shop.load_aliases(aliases("hoe>H-1", "product"))
    found = shop.recommend(cart="seed", only=["hoe", "cup"]).set_index("product_id")["name"]
    assert found.to_dict() == {"H-1": "Steel Hoe", "cup": "Plain Cup"}
    assert "H-1" in set(shop.recommend(cart="seed")["product_id"])


def test_forget_leaves_no_trace_and_an_old_log_brings_nobody_back(shop, cli):
    log = events({"zoe@example.com": "pot hoe", "visitor-77": "tea cup", "visitor-78": "cup"})
    people = frame("customer_id,age\nzoe@example.com,31")
    tea_shop(shop, log)
    shop.load_customers(people)
    with (shop.home / "cartgraph.toml").open("a") as file:
        file.write(
            "\n[models.nacf]\ndimension = 4\nepochs = 1\n[models.nacf-paper]\nepochs = 1\n[models.kcf]\nepochs = 1"
        )
    vars(shop).pop("settings")
    for name in ("nacf-paper", "kcf", "blend"):
        shop.train(name, sampler="memory")
    shop.publish()
    shop.load_aliases(links := aliases("visitor-77>visitor-78 visitor-78>zoe@example.com"))
    shop.load_events(frame("customer_id,product_id,time\nann,pot,visitor-77\nann,pot,\nbob,pot,"), event="view")
    names = [stored_id("zoe@example.com", key_of(shop.home)), "visitor-77", "visitor-78"]

    def traces():
        texts = {path: path.read_text("latin-1") for path in shop.home.rglob("*") if path.is_file()}
        return [
            place
            for place, text in [*texts.items(), ("graph", str(graph(shop.store, provenance=True)))]
            if any(map(text.count, names))
        ]

    assert len(traces()) == 5
    assert json.loads(cli("forget", "visitor-77", "--format", "json").stdout) == {"ids": 3, "customers": 1}
    assert traces() == []
    assert set(shop.recommend("ann", n=3, live=True)["source"]) == {"personal"}

    assert shop.load_events(log).skipped == {"a customer who was forgotten": 5}
    assert shop.load_customers(people).stored == shop.load_aliases(links).stored == 0
    assert traces() == []


def test_a_model_that_was_trained_before_a_forget_loses_the_name_when_it_is_published(shop, tmp_path):
    tea_shop(shop, events({"someone-9": "pot tea"}))
    (shop.home / "models" / archived(shop, "user-knn").version).rename(tmp_path / "elsewhere")
    shop.forget("someone-9")
    folder = shop.home / "models" / shop.publish(tmp_path / "elsewhere").version
    assert ["someone-9" in (one / "model.json").read_text() for one in (tmp_path / "elsewhere", folder)] == [
        True,
        False,
    ]
