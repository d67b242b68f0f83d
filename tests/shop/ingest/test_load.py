"""Loading into a real Neo4j."""

import csv
import hmac
import io
import logging

import pandas as pd
import pytest

from cartgraph.core.errors import InputError, SettingsError
from cartgraph.core.ids import KEY_FILE, key_of, stored_ids
from cartgraph.graphstore import event_totals
from cartgraph.graphstore.server import Server
from cartgraph.loaders.simulated import simulate
from cartgraph.shop.ingest import writers
from cartgraph.shop.ingest.fact_writers import event_writer
from cartgraph.shop.ingest.input_tables import read_events, read_table
from cartgraph.shop.ingest.pipeline import load_customers, load_events, load_products, load_triples
from cartgraph.shop.workspace import Workspace

ODD = 'a "b" `c` $d, \\ =1+1 😀\nsecond line'


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False, skipinitialspace=True)


def graph(store, provenance=False):
    """Every node and relationship but the Cartgraph node. Unless `provenance`, without what names loads."""
    nodes = store.read("MATCH (n) WHERE NOT n:Cartgraph RETURN labels(n), properties(n) ORDER BY labels(n), n.id")
    edges = store.read(
        "MATCH (a)-[r]->(b) RETURN labels(a), a.id, type(r), b.id, properties(r) ORDER BY a.id, type(r), b.id, r.rule"
    )
    hidden = {"changed", "time"} | (set() if provenance else {"loads", "sources", "given"})
    return [
        [*names, {name: value for name, value in properties.items() if name not in hidden}]
        for *names, properties in nodes + edges
        if provenance or names[0] not in (["CartgraphLoad"], ["CartgraphRepeats"])
    ]


def facts(store, id):
    return {tuple(record) for record in store.read("MATCH ({id: $id})-[r]->(other) RETURN type(r), other.id", id=id)}


def products(store, name):
    return dict(map(tuple, store.read("MATCH (p:Product) RETURN p.id, p[$name]", name=name)))


def empty(store):
    store.write("MATCH (n) DETACH DELETE n")


def configured(workspace, text):
    workspace.home.mkdir(exist_ok=True)
    with (workspace.home / "cartgraph.toml").open("a") as file:
        file.write(f"\n[load]\n{text}")
    return Workspace(workspace.home)


ORDERS = frame("""customer_id,product_id,event,time,order_id,quantity,price,product_name,brand
c,tee-s,purchase,2024-01-01,o1,1,10,Tee - S,Maker
c,tee-m,purchase,2024-01-01,o1,1,10,Tee - M,Maker
c,,purchase,2024-01-02,o2,1,4,cap,
,mug,purchase,2024-01-02,o3,1,3,Mug,""")
REFUNDS = frame("""customer_id,product_id,event,time,quantity,product_name
c,tee-m,refund,2024-02-01,2,Tee - M
c,mug,view,,,Mug
c,mug,view,2024-01-05,,Mug
d,mug,view,,,check""")
CATALOGUE = frame("""product_id,parent_id,name,category,price
tee,,Tee,Clothes > Tops,
tee-s,tee,Tee - S,,12
tee-m,tee,Tee - M,,14
p9,,Cap,Clothes,5""")
TRIPLES = frame("""subject,predicate,object
mug,made of,clay
clay,found in,river beds
tee-s,also_bought,tee-m
tee-s,tag,cotton""")


def test_events_are_stored_as_the_contract_says(workspace, store):
    load_events(workspace, ORDERS, REFUNDS)
    load_products(workspace, CATALOGUE)
    edges = {
        tuple(r[:3]): r[3] for r in store.read("MATCH (c:Customer)-[r]->(p) RETURN c.id, type(r), p.id, properties(r)")
    }
    day = 86_400_000
    new_year = 19_723 * day
    bought, viewed = edges["c", "BOUGHT", "tee"], edges["c", "VIEWED", "mug"]
    assert bought["first"].iso_format().startswith("2024-01-01T00:00:00") and bought["last"] == bought["first"]
    assert (bought["loads"], bought["product_origins"]) == ([1, 1], ["tee-m", "tee-s"])
    assert {name: bought[name] for name in ("count", "times", "sessions", "quantities", "prices", "undone")} == {
        "count": 0,
        "times": [new_year],
        "sessions": ["o1"],
        "quantities": [2],
        "prices": [10],
        "undone": [new_year + 31 * day],
    }
    assert (viewed["count"], viewed["times"]) == (2, [-(2**62), new_year + 4 * day])
    assert edges["d", "VIEWED", "mug"] == {"count": 1, "times": [-(2**62)], "loads": [1]}
    assert store.read("MATCH (c {guest: true}) RETURN c.id")[0].values() == ["guest:o3"]
    assert products(store, "name") == {"tee": "Tee", "p9": "Cap", "mug": "Mug"}
    assert facts(store, "tee") == {
        ("IN_CATEGORY", "Clothes > Tops"),
        ("OF_BRAND", "Maker"),
        ("IN_PRICE_RANGE", "10-15"),
    }
    assert facts(store, "Clothes > Tops") == {("SUBCATEGORY_OF", "Clothes")}


def test_the_order_of_files_makes_no_difference_and_a_second_load_changes_nothing(workspace, store, monkeypatch):
    monkeypatch.setattr(event_writer, "EVENTS_A_WRITE", 2)
    loads = [(load_products, CATALOGUE), (load_events, ORDERS), (load_events, REFUNDS), (load_triples, TRIPLES)]
    assert [load(workspace, source).matched for load, source in loads] == [None, 3 / 4, 1 / 4, None]
    expected = graph(store)
    empty(store)
    assert [load(workspace, source) for load, source in reversed(loads)][-1].matched == 3 / 7
    assert graph(store) == expected
    assert facts(store, "mug") >= {("MADE_OF", "clay")} and facts(store, "clay") == {("FOUND_IN", "river beds")}
    assert not any(load(workspace, source).changed for load, source in loads)
    assert graph(store) == expected


def test_a_later_export_that_cancels_an_order_undoes_it(workspace, store):
    order = "customer_id,sku,order_id,date,order_status\nc,p,1,2024-01-01,{}\nc,p,2,2024-01-02,paid"
    for status, standing in (("paid", 2), ("Cancelled", 1), ("paid", 1)):
        load_events(workspace, frame(order.format(status)))
        assert store.read("MATCH ()-[r:BOUGHT]->() RETURN r.count")[0].values() == [standing]


def test_a_newer_catalogue_leaves_nothing_stale_and_keeps_what_it_does_not_mention(workspace, store):
    load_products(workspace, frame("product_id,name,brand,category,price\na,A,Old,X > Y,9\nb,B,,,"))
    load_triples(workspace, frame("subject,predicate,object\na,category,Gifts"))
    load_products(workspace, frame("product_id,brand,category,price,available\na,New,Z,25,no"))
    assert facts(store, "a") == {
        ("OF_BRAND", "New"),
        ("IN_CATEGORY", "Z"),
        ("IN_CATEGORY", "Gifts"),
        ("IN_PRICE_RANGE", "20-30"),
    }
    assert not store.read("MATCH (n) WHERE n.id IN ['Old', 'X', 'X > Y', '7-10'] RETURN n")
    assert products(store, "name") == {"a": "A", "b": "B"}
    load_events(workspace, frame("customer_id,product_id,price,brand\nc,a,1,Other"))
    assert (products(store, "available")["a"], products(store, "price")["a"]) == (False, 25)


def test_a_complete_catalogue_takes_the_rest_off_sale_unless_it_is_damaged(workspace, store, tmp_path):
    load_products(workspace, frame("product_id\na\nb\nc"))
    (tmp_path / "cut.csv").write_text("product_id,name\na,A\nb,B\nc")
    with pytest.raises(InputError, match="--complete"):
        load_products(workspace, tmp_path / "cut.csv", complete=True)
    load_products(workspace, frame("product_id\na"), complete=True)
    assert products(store, "available") == {"a": True, "b": False, "c": False}
    load_products(workspace, frame("product_id\nb"))
    assert products(store, "available") == {"a": True, "b": True, "c": False}


def test_products_with_one_name_and_ids_of_their_own_stay_apart(workspace, store):
    load_events(workspace, frame("customer_id,product_id,product_name\nc,1,Mug"))
    load_products(workspace, frame("product_id,name\n2,Mug"))
    assert products(store, "name") == {"1": "Mug", "2": "Mug"}


def test_fees_are_unavailable_unless_a_setting_overrules(workspace, store):
    lines = frame("customer_id,product_id,description\nc,1,Postage\nc,2,Wrapping")
    assert load_events(workspace, lines).fees == {"1": "Postage"}
    assert products(store, "available") == {"1": False, "2": True}
    with configured(workspace, 'fees = ["2"]\nnot_fees = ["1"]') as overruled:
        load_events(overruled, lines[:0])
    assert products(store, "available") == {"1": True, "2": False}


def test_addresses_are_hashed_with_one_key_and_names_are_not_stored(workspace, store, tmp_path):
    people = frame("email,name,phone,age,sex\n A@Example.com,Some Buyer,555-0100,31,F\n203.0.113.5,,,,")
    load_customers(workspace, people)
    load_customers(workspace, frame("email,age\na@example.com,45"))
    hashed = hmac.new((workspace.home / KEY_FILE).read_bytes(), b"a@example.com", "sha256").hexdigest()
    assert facts(store, hashed) == {("IN_SEGMENT", "age:45-54"), ("IN_SEGMENT", "gender:female")}
    assert not any(text in str(graph(store)).lower() for text in ("example", "buyer", "555-", "203.0"))
    assert stored_ids(["A@EXAMPLE.COM"], key_of(workspace.home)) == [hashed]
    asked = read_table(workspace, people, ["customer_id"], ["product_id"])
    assert asked.iloc[0].to_dict() == {"customer_id": hashed, "typed_customer_id": "A@Example.com"}
    with Workspace(tmp_path / "other") as other, pytest.raises(SettingsError, match="another key"):
        load_customers(other, people)


def test_visitors_are_read_as_a_load_would_store_them(workspace, store):
    load_products(workspace, CATALOGUE)
    before = graph(store)
    visitors = read_events(workspace, ORDERS)
    assert visitors[["typed_id", "product_id", "quantity"]].values.tolist() == [
        ["c", "p9", 1],
        ["c", "tee", 2],
        ["guest:o3", "mug", 1],
    ]
    assert graph(store) == before


def test_triples_keep_odd_text_and_report_objects_that_look_like_products(workspace, store):
    rows = [(ODD, "brand", ODD), ("q", "tag", "t"), (ODD, "x`]->() DELETE", "q"), (ODD, "recommended", "q")]
    report = load_triples(workspace, pd.DataFrame(rows, columns=["subject", "predicate", "object"]))
    assert facts(store, ODD) == {("OF_BRAND", ODD), ("X_DELETE", "q")}
    assert report.skipped == {"a predicate that is kept for results": 1}
    assert "X_DELETE look like products" in report.notes[0]


def test_the_command_reports_its_counts_and_lists_the_skipped_lines(cli, workspace):
    text = "buyer,sku,when\nc,p,2024-01-01\n\nc,q,2024-01-02\na@example.com,p,=soon\n"
    result = cli(
        "load", "events", "-", "--map", "customer_id=buyer", "--map", "time=when", "--event", "view", input=text
    )
    assert "3 rows read, 2 stored, 1 skipped" in result.stdout
    (path,) = (workspace.home / "reports").iterdir()
    assert list(csv.reader(path.read_text().splitlines()))[1:] == [["<stdin>", "5", "unreadable time", "'=soon"]]


@pytest.mark.parametrize(
    ("second", "said"),
    [(None, "There is no file"), ("customer_id\nc", "no product_id column"), ("user,item,event\nc,p,wave\n", "'wave'")],
)
def test_a_bad_second_file_gives_one_sentence_and_nothing_is_written(cli, store, tmp_path, second, said):
    (tmp_path / "1.csv").write_text("user,item,event\nc,p,view")
    if second:
        (tmp_path / "2.csv").write_text(second)
    result = cli("load", "events", tmp_path / "1.csv", tmp_path / "2.csv")
    assert result.exit_code == 1 and said in result.stderr and result.stderr.count("\n") == 1
    assert not store.read("MATCH (n) RETURN n")


def test_a_dry_run_shows_the_mapping_and_writes_nothing(cli, workspace, store):
    result = cli("load", "events", "-", "--dry-run", input="email,SKU,action\na@example.com,p1,buy")
    assert "product_id <- SKU" in result.stdout and "p1" in result.stdout and "a@example.com" not in result.stdout
    assert not workspace.home.exists() and not store.read("MATCH (n) RETURN n")


def test_the_offline_importer_gives_the_same_graph_as_bolt(managed, monkeypatch):
    monkeypatch.setattr(writers, "EVENTS_A_FILE_PART", 100)
    shop = simulate(events=1500, products=40)
    odd = pd.DataFrame({"customer_id": ODD, "product_id": ODD, "event": "view", "session_id": ["", ODD], "name": ODD})

    def load_all(workspace):
        load_products(workspace, CATALOGUE, shop.products[:20])
        load_customers(workspace, shop.customers[:20])
        load_triples(workspace, TRIPLES)
        load_events(workspace, shop.events, ORDERS, REFUNDS, odd)
        return graph(workspace.store, provenance=True), event_totals.read_totals(workspace.store)

    over_bolt, before = load_all(managed), managed.server.running()
    empty(managed.store)
    with configured(managed, "offline_from = 1") as offline:
        assert load_all(offline) == over_bolt
    assert managed.server.running() != before


def test_the_offline_importer_gives_way_to_whoever_writes_meanwhile(managed, monkeypatch, caplog):
    def rebuild(server, settings, importing, cwd, ready):
        managed.store.write("MATCH (p:Product) SET p.note = 'ours'")
        ready()

    monkeypatch.setattr(Server, "rebuild", rebuild)
    load_products(managed, frame("product_id\na"))
    events = pd.DataFrame({"customer_id": range(50), "product_id": "b", "event": "view"})
    with configured(managed, "offline_from = 1") as offline, caplog.at_level(logging.WARNING):
        load_events(offline, events)
    assert "someone else wrote" in caplog.text
    assert products(managed.store, "note") == {"a": "ours", "b": None}
    assert managed.store.read("MATCH ()-[r:VIEWED]->() RETURN count(r)")[0].values() == [50]


def test_other_peoples_nodes_survive_a_large_first_load(managed):
    managed.store.write("CREATE (:Invoice {id: 1})")
    before = managed.server.running()
    with configured(managed, "offline_from = 1") as offline:
        load_events(offline, pd.DataFrame({"customer_id": range(50), "product_id": "b", "event": "view"}))
    assert managed.store.read("MATCH (n:Invoice) RETURN n") and managed.server.running() == before
