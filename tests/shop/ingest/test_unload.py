"""The load history, taking loads back, and expiry."""

import json
import random

import pandas as pd
import pytest

from cartgraph import Shop
from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import DAY
from cartgraph.graphstore import event_totals, load_history
from cartgraph.graphstore.shop_state import read_state
from cartgraph.graphstore.writers import nodes
from cartgraph.shop.identity.statements import ENTRY, MENTION, Statement, with_statement
from cartgraph.shop.ingest import checks
from cartgraph.shop.ingest.fact_writers import event_writer
from cartgraph.shop.ingest.unload import expire
from tests.shop.ingest.test_load import configured, empty, frame, graph, products

KINDS = ("events", "products", "triples", "aliases", "rules", "customers")
CUSTOMERS, PRODUCTS, SKUS = list("abcde"), list("pqrs"), ["x", "y"]


def random_load(kind, rng):
    """A method of `Shop`, a table and options. Ids come from small sets, so that any two tables overlap."""
    choose, any_product = rng.choice, PRODUCTS + SKUS

    def event():
        name = choose(["view", "cart", "remove_from_cart", "purchase", "purchase", "purchase", "refund"])
        return {
            "customer_id": choose(CUSTOMERS),
            "product_id": choose(any_product),
            "event": name,
            "time": f"2025-01-0{rng.randint(1, 2)}",
            "order_id": choose(["", "o1", "o2"]),
            "status": choose(["paid", "paid", "paid", "failed", "refunded"]),
            "quantity": choose([1, 1, 2]),
            "price": choose([3, 3, 40]),
        }

    def product():
        described = {"name": choose(["Pot", "Pan", ""]), "category": choose(["A > B", "A", ""]), "brand": choose("MN")}
        return {"product_id": choose(PRODUCTS), "sku": choose([*SKUS, ""]), **described, "available": choose("01")}

    def triple():
        facts = [("brand", "M"), ("category", "A > B"), ("made of", "clay"), ("also_bought", choose(any_product))]
        others = [(choose(CUSTOMERS), "in_segment", "gender:male"), ("A > B", "subcategory_of", "A")]
        row = choose([(choose(any_product), *choose(facts))] * 2 + [choose(others)])
        return dict(zip(("subject", "predicate", "object"), row, strict=True))

    def alias():
        kind, ids = choose([("customer", CUSTOMERS), ("product", any_product)])
        return {"alias": choose(ids), "id": choose(ids), "kind": kind}

    def rule():
        kind, target = choose([("product", choose(any_product)), ("brand", "M")])
        return {"action": choose(["block", "boost"]), "kind": kind, "target": target, "weight": choose([2, 3])}

    def customer():
        return {"customer_id": choose([*CUSTOMERS, "f"]), "age": choose(["20", "40", ""]), "gender": choose("mf")}

    make, size = dict(
        zip(KINDS, [(event, 25), (product, 3), (triple, 6), (alias, 2), (rule, 3), (customer, 3)], strict=True)
    )[kind]
    table = pd.DataFrame([make() for _ in range(size)])
    if kind == "products":
        table = table.drop(columns=choose([[], [], ["name", "sku", "category", "brand"]]))
    return f"load_{kind}", table, {"complete": rng.random() < 0.4} if kind in ("products", "rules") else {}


def random_history(seed):
    """Loads of every kind and some repeats, in a random order, and the positions of some to take back."""
    rng = random.Random(seed)
    kind = KINDS[seed % len(KINDS)]
    loads = [random_load(one, rng) for one in ("events", "products", "triples", kind, rng.choice(KINDS))]
    method, table, options = unwanted = random_load(kind, rng)
    loads += [unwanted, (method, table.sample(frac=0.6, random_state=seed), options)]
    rng.shuffle(loads)
    return loads, {at for at, load in enumerate(loads) if load is unwanted or rng.random() < 0.1}


def load_all(shop, loads):
    return [getattr(shop, method)(table, **options).load_id for method, table, options in loads]


def check_history(shop, seed):
    loads, unwanted = random_history(seed)
    empty(shop.store)
    load_all(shop, [load for at, load in enumerate(loads) if at not in unwanted])
    expected = graph(shop.store)
    empty(shop.store)
    ids = load_all(shop, loads)
    shop.unload([ids[at] for at in unwanted])
    assert graph(shop.store) == expected
    assert event_totals.read_totals(shop.store) == event_totals.scan_totals(shop.store)
    return [id for at, id in enumerate(ids) if at not in unwanted]


@pytest.mark.parametrize("seed", range(len(KINDS)), ids=KINDS)
def test_loading_overlapping_files_and_unloading_some_equals_loading_only_the_others(shop, seed):
    shop.unload(check_history(shop, seed))
    assert [record["labels"] for record in shop.store.read("MATCH (n) RETURN labels(n) AS labels")] == [["Cartgraph"]]


def standing(store):
    return {(c, p): count for c, p, count in store.read("MATCH (c)-[r:BOUGHT]->(p) RETURN c.id, p.id, r.count")}


def test_the_commands_list_the_history_with_posts_by_day_and_take_loads_back(shop, cli, tmp_path):
    (tmp_path / "staging.csv").write_text("customer_id,product_id,event\nann,TEST,purchase\nbob,TEST,purchase")
    for price in (5, 6):
        shop.load_events(frame(f"customer_id,product_id,event\nann,p{price},purchase"), posted=True)
        shop.load_products(frame(f"product_id,price\np5,{price}"), posted=True)
        if price == 5:
            assert "`cartgraph unload 3` takes it back" in cli("load", "events", tmp_path / "staging.csv").stdout
            shop.load_products(frame("product_id,price\np5,9"))
    history = json.loads(cli("loads", "--format", "json").stdout)
    assert [(load["id"], load["kind"], load["source"].rpartition("/")[2], load["rows"]) for load in history] == [
        (4, "products", "<DataFrame>", 1),
        (3, "events", "staging.csv", 2),
        (2, "products", "http", 2),
        (1, "events", "http", 2),
    ]
    assert products(shop.store, "price")["p5"] == 6  # the later post beats the file, though its day began before
    assert "2 events fewer, 1 product fewer" in cli("unload", 3, 2).stdout
    assert products(shop.store, "price") == {"p5": 9, "p6": None}
    assert standing(shop.store) == {("ann", "p5"): 1, ("ann", "p6"): 1}
    assert shop.loads()["id"].tolist() == [4, 1] and read_state(shop.store).unloads == 1
    for arguments in ([3], [], [1, "--before", "2024-01-01"], [1, "x"]):
        assert cli("unload", *arguments).exit_code == 1
    assert len(shop.loads()) == 2


def test_an_unload_that_was_killed_is_finished_by_repeating_it(shop, monkeypatch):
    shop.load_events(frame("customer_id,product_id,event\nann,tee-s,purchase\nbob,tee-m,purchase"))
    expected = graph(shop.store)
    id = shop.load_products(frame("product_id,parent_id\ntee-s,tee\ntee-m,tee")).load_id
    for module, name in ((event_writer, "move_product_events"), (nodes, "delete_products")):
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(module, name, lambda *_, **__: 1 / 0)
            shop.unload(id)
        assert shop.loads()["status"].tolist() == ["unloading", "loaded"]
    shop.unload(id)
    assert graph(shop.store) == expected


def test_after_thirty_days_a_load_is_permanent_and_its_bookkeeping_is_compacted(shop, monkeypatch):
    log, start = frame("customer_id,product_id,event\nann,old-sku,purchase"), load_history._now()
    for day, sku in enumerate(["old-sku", "new-sku", "new-sku"]):
        monkeypatch.setattr(load_history, "_now", lambda day=day: start + day * DAY)
        shop.load_products(frame(f"product_id,sku,price\np,{sku},{day + 1}"))
        shop.load_events(log)
    monkeypatch.setattr(load_history, "_now", lambda: start + 40 * DAY)
    with pytest.raises(InputError, match="permanent"):
        shop.unload(1)
    expected = graph(shop.store)
    shop.unload(shop.load_products(frame("product_id,sku,price\np,other,9")).load_id, shop.load_events(log).load_id)
    assert graph(shop.store) == expected and standing(shop.store) == {("ann", "p"): 1}
    assert set(shop.loads()["status"]) == {"permanent"} and not shop.store.read("MATCH (n:CartgraphRepeats) RETURN n")


def test_a_year_of_daily_loads_leaves_a_product_a_month_of_statements():
    statements = []
    for day in range(1, 366):
        for kind, value in ((ENTRY, {"name": "Pot", "price": day}), (MENTION, {"hints": {"price": [day, 5]}})):
            statements = with_statement(statements, Statement("p", kind, value, [day]), permanent=max(day - 30, 0))
    assert len(statements) == 2 * 31


def test_the_history_is_in_backups_and_forget_reaches_it(shop, tmp_path):
    log = frame("customer_id,product_id,event\nann,p,purchase\nbob,p,purchase")
    first, second = (shop.load_events(log).load_id for _ in range(2))
    shop.forget("bob")
    assert [len(kept) for (kept,) in shop.store.read("MATCH (n:CartgraphRepeats) RETURN n.fingerprints")] == [1]
    shop.backup(tmp_path / "backup.zip")
    empty(shop.store)
    shop.restore(tmp_path / "backup.zip")
    assert shop.unload(first).repeated_by == [second] and standing(shop.store) == {("ann", "p"): 1}
    assert shop.unload(second).events == 1


OLD_AND_NEW = frame("""customer_id,product_id,event,time,order_id
    ann,pot,purchase,2024-01-01,o1
    ann,pot,purchase,2024-03-01,o2
    ann,pot,refund,2024-03-02,o1
    ,discontinued,purchase,2024-01-02,o3
    bob,pot,purchase,,o4""")


def test_deleting_old_events_takes_their_refunds_customers_and_products_but_no_undated_event(shop):
    shop.load_events(OLD_AND_NEW, frame("customer_id,product_id,event,time,order_id\nann,pot,purchase,2024-02-20,o1"))
    result = shop.unload(before="2024-02-01")
    assert (result.events, result.products) == (1, 1)
    assert standing(shop.store) == {("ann", "pot"): 1, ("bob", "pot"): 1}
    assert shop.status().nodes["Customer"] == 2 and "RETURNED" not in shop.status().relationships


def test_keep_days_counts_from_the_shops_now_and_a_full_export_brings_nothing_back(workspace):
    days = pd.date_range("2020-01-01", periods=100).astype(str).tolist()
    log = pd.DataFrame({"customer_id": "ann", "product_id": "pot", "event": "view", "time": [*days, "2021-01-01"]})
    with Shop(configured(workspace, "keep_days = 30").home) as shop:
        shop.load_events(log)
        assert (expire(shop), expire(shop)) == (69, 0)
        assert shop.load_events(log).skipped == {"older than keep_days": 69}
        assert (read_state(shop.store).expired_events, read_state(shop.store).unloads) == (69, 0)


def test_a_refund_that_names_only_its_order_finds_the_stored_purchase_and_goes_with_it(shop):
    header = "customer_id,product_id,event,time,order_id\n"
    shop.load_events(frame(header + "ann,pot,purchase,2024-01-01,o1"))
    wrong = shop.load_events(frame(header + "ann,pot,purchase,2024-01-02,o2\nann,lid,purchase,2024-01-02,o2")).load_id
    assert shop.load_events(frame(header + ",,refund,2024-01-05,o2")).skipped == {}
    assert standing(shop.store) == {("ann", "pot"): 1, ("ann", "lid"): 0}
    shop.unload(wrong)
    assert standing(shop.store) == {("ann", "pot"): 1}


def test_stock_by_variant_outlasts_catalogues_that_state_none_and_posts_apply_in_order(shop):
    catalogue = frame("product_id,parent_id,name,price\nmug-s,mug,Mug,5\nmug-l,mug,Mug,7")
    shop.load_products(catalogue)
    shop.load_products(frame("product_id,available\nmug-s,no\nmug-l,yes"))
    sold_out = shop.load_products(frame("product_id,available\nmug-l,no")).load_id
    shop.load_products(catalogue)
    assert products(shop.store, "available") == {"mug": False}
    shop.unload(sold_out)
    for id, available in (("mug-l", False), ("mug", True), ("mug", False), ("mug-s", True)):
        shop.load_products(pd.DataFrame({"product_id": [id], "available": available}), posted=True)
        assert products(shop.store, "available") == {"mug": available}
    assert shop.loads()["source"].tolist().count("http") == 1


def test_an_event_that_is_posted_in_the_middle_of_a_load_is_kept_when_that_load_is_taken_back(shop, monkeypatch):
    def posting_first(function, product):
        """Wrap a step of the load so that, the first time, a post gets in just after it has read the graph."""
        waiting = [frame(f"customer_id,product_id,event,time\nann,{product},purchase,2024-01-02")]

        def wrapped(*arguments):
            result = function(*arguments)
            if waiting:
                shop.load_events(waiting.pop(), posted=True)
            return result

        return wrapped

    shop.load_events(frame("customer_id,product_id,event\nbob,cup,view"), posted=True)
    monkeypatch.setattr(checks, "check_load", posting_first(checks.check_load, "lid"))
    log = frame("customer_id,product_id,event,time\nann,pot,purchase,2024-01-01\nann,lid,purchase,2024-01-01")
    merge, post_then_merge = event_writer._merge_records, posting_first(event_writer._merge_records, "pot")
    monkeypatch.setattr(
        event_writer, "_merge_records", lambda *args: (merge if args[2].posted else post_then_merge)(*args)
    )
    id = shop.load_events(log).load_id
    assert standing(shop.store) == {("ann", "pot"): 2, ("ann", "lid"): 2}
    assert shop.unload(id).products == 0
    assert standing(shop.store) == {("ann", "pot"): 1, ("ann", "lid"): 1}
