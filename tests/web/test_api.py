"""The HTTP API gives the lists that Python does, takes events, and refuses what it should."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from cartgraph import Shop
from cartgraph.graphstore import schema
from tests.lists.shops import archived
from tests.web.odd import ODD_ID, SCRIPT

NOON = "2025-03-05T12:00:00Z"


def rows(answer):
    if isinstance(answer, pd.DataFrame):
        items = answer.to_dict("records")
    else:
        assert answer.status_code == 200, answer.text
        items = answer.json()["items"]
    return [(item["product_id"], round(item["score"], 4), item["reason"], item["source"]) for item in items]


def ids(answer):
    return [row[0] for row in rows(answer)]


def purchase(customer, product="hoe", **more):
    return {"customer_id": customer, "product_id": product, "event": "purchase", "time": NOON, **more}


def bought(shop, customer):
    cypher = "MATCH (:Customer {id: $id})-[r:BOUGHT]->(p) RETURN p.id, r.count, r.quantities ORDER BY p.id"
    return [tuple(record) for record in shop.store.read(cypher, id=customer)]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"live": False, "n": 3},
        {"new_only": True, "per_category": 1},
        {"category": ["Teapots", "garden"], "max_price": 30},
        {"brand": ["Acme"], "min_price": 10, "not_bought": True},
        {"only": ["cup", "hoe", ODD_ID], "exclude": ["hoe"]},
    ],
)
def test_a_customer_gets_the_list_that_python_gives(client, shop, options):
    expected = rows(shop.recommend("ann", **options))
    assert expected
    assert rows(client.get("/api/recommend", params={"customer": "ann", **options})) == expected


def test_so_do_a_visitor_a_cart_and_a_product(client, shop):
    seen = [{"product_id": "hoe", "event": "cart", "time": NOON}, {"product_id": "pot", "event": "view"}]
    seen += [seen[0], {"product_id": "not in the shop", "event": "view"}]
    expected = rows(shop.recommend(visitors=pd.DataFrame(seen).assign(customer_id="v"), n=5))
    assert rows(client.post("/api/recommend/visitor", json={"events": seen, "n": 5})) == expected
    cart = ["pot", ODD_ID]
    assert rows(client.get("/api/recommend/cart", params={"product": cart})) == rows(shop.recommend(cart=cart))
    for kind in ("similar", "together"):
        assert rows(client.get(f"/api/{kind}?product=pot&n=3")) == rows(getattr(shop, kind)("pot", n=3))


def test_someone_with_no_events_gets_what_is_trending(client):
    for answer in (
        client.get("/api/recommend?customer=stranger&n=1"),
        client.post("/api/recommend/visitor", json={"events": [], "n": 1}),
        client.get("/api/recommend/cart?n=1"),
    ):
        assert [(id, source) for id, _, _, source in rows(answer)] == [("bag", "trending")]


def test_an_explanation_has_paths_and_attention(client):
    found = client.get("/api/explain", params={"customer": "hal", "product": "pot2"}).json()
    assert [(one["product_id"], one["weight"]) for one in found["attention"]] == [("pot", pytest.approx(1))]
    paths = [[step["predicate"] for step in link["path"]["steps"]] for link in found["paths"]]
    assert ["BOUGHT", "SIMILAR_TO"] in paths


def test_a_filter_never_reads_a_file_of_the_servers(client, tmp_path):
    (file := tmp_path / "only.csv").write_text("product_id\ncup\n")
    assert ids(client.get("/api/recommend", params={"customer": "ann", "only": str(file)})) == []


@pytest.mark.parametrize(
    ("address", "named"),
    [
        ("recommend", "customer"),
        ("recommend?customer=%20", "customer"),
        ("recommend?customer=ann&n=0", "n:"),
        ("recommend?customer=ann&n=1000000", "n:"),
        ("recommend?customer=ann&max_price=nan", "max_price"),
        ("recommend?customer=ann&min_price=9&max_price=1", "lowest price"),
        ("recommend?customer=ann&catgory=Garden", "catgory"),
        ("recommend?customer=ann&category=Gardn", "no category 'Gardn'; the nearest"),
        ("similar?product=pott", "no product 'pott'"),
        ("explain?customer=nobody&product=pot", "no customer 'nobody'"),
        ("neighbourhood?kind=Customer&id=ann&hops=9", "hops"),
        ("neighbourhood?kind=Customer&id=ann&relation=BOUGHT`]-()", "no relation"),
    ],
)
def test_a_bad_parameter_is_named(client, address, named):
    answer = client.get(f"/api/{address}")
    assert (answer.status_code, named in answer.json()["detail"]) == (422, True), answer.text


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"time": None}, "events.1.time"),
        ({"time": "2025-03-05T12:00:00"}, "timezone"),
        ({"time": "2099-01-01T00:00:00Z"}, "events.1.time"),
        ({"event": "like"}, "events.1.event"),
        ({"customer_id": None}, "customer_id or a session_id"),
    ],
)
def test_one_bad_event_refuses_its_post(client, shop, wrong, named):
    answer = client.post("/api/events", json={"events": [purchase("refused"), purchase("refused") | wrong]})
    assert (answer.status_code, named in answer.json()["detail"]) == (422, True), answer.text
    assert bought(shop, "refused") == []


def test_a_body_that_is_too_large_or_not_json_is_refused(client):
    as_json = {"Content-Type": "application/json"}
    large = b" " * (2**20 + 1)
    assert client.post("/api/events", content=large, headers=as_json).status_code == 413
    assert client.post("/api/events", content=iter([large]), headers=as_json).status_code == 413
    assert client.post("/api/events", content=b'{"events": [', headers=as_json).status_code == 400


def test_odd_text_comes_back_unharmed(client):
    [found] = client.get("/api/search", params={"q": "<SCRIPT> onerror"}).json()
    assert (found["id"], found["name"]) == (ODD_ID, SCRIPT)


def test_the_manual_has_every_endpoint(client):
    manual = (Path(__file__).parents[2] / "docs" / "http.md").read_text(encoding="utf-8")
    paths = client.get("/openapi.json").json()["paths"]
    served = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert set(re.findall(r"^\| `((?:GET|POST) /\S+)`", manual, re.MULTILINE)) == served


# The tests below change the shop.


def test_a_posted_event_counts_in_the_next_answer_and_only_once(client, shop):
    asked = "/api/recommend?customer=hal&not_bought=true"
    assert "hoe" in ids(client.get(asked))
    post = {"events": [purchase("hal", session_id="o1", quantity=2), purchase("hal", session_id="o1")]}
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: client.post("/api/events", json=post).json(), range(6)))
    assert answers == [{"stored": 2, "skipped": {}}] * 6
    assert bought(shop, "hal") == [("hoe", 1, [3.0]), ("pot", 1, None)]
    assert "hoe" not in ids(client.get(asked))
    reasons = {id: reason for id, _, reason, _ in rows(client.get("/api/recommend?customer=hal"))}
    assert reasons["hoe"] == "you bought this before"


def test_an_address_is_hashed_and_still_finds_its_customer(client, shop):
    assert client.post("/api/events", json={"events": [purchase("Zoe@Example.com")]}).status_code == 200
    assert not shop.store.read("MATCH (c:Customer) WHERE c.id CONTAINS '@' RETURN c")
    assert client.get("/api/history?customer=zoe@example.com").json()["newest"][0]["product_id"] == "hoe"


def test_while_a_publish_writes_lists_are_served_and_posts_are_stored(client, shop):
    with Shop(shop.home) as other, other.store.writing("publish"):
        assert client.post("/api/events", json={"events": [purchase("eager")]}).status_code == 200
        assert bought(shop, "eager") == [("hoe", 1, None)]
        assert ids(client.get("/api/recommend?customer=ann"))


def test_during_a_restore_a_post_is_told_to_retry(client, shop):
    post = {"events": [purchase("patient")]}
    schema.mark(shop.store, restoring=True)
    refused = client.post("/api/events", json=post)
    schema.mark(shop.store, restoring=None)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "2")
    assert "restore" in refused.json()["detail"]
    assert client.post("/api/events", json=post).status_code == 200
    assert bought(shop, "patient") == [("hoe", 1, None)]


def test_a_newly_published_model_is_picked_up(client, shop):
    before = rows(client.get("/api/recommend?customer=eve"))
    with Shop(shop.home) as other:
        archived(other, "popular")
        other.publish()
        expected = rows(other.recommend("eve", live=True))
    assert client.get("/health").json()["model"] == "popular"
    assert rows(client.get("/api/recommend?customer=eve")) == expected != before


def test_rules_logins_mailings_and_erasure_work_over_http(client, shop):
    def post(path, **body):
        answer = client.post(f"/api/{path}", json=body)
        assert answer.status_code == 200, answer.text
        return answer.json()

    rules = [{"action": "pin", "target": "pot3"}, {"action": "pair", "target": "hoe", "with": "lamp"}]
    assert "pair product hoe with lamp" in post("rules", rules=rules)["notes"][0]
    assert [rule["products"] for rule in client.get("/api/rules").json()] == [1, 0]
    [row] = post("recommend/mailing", customers=["ann"], n=2, sent=[{"customer_id": "ann", "product_id": "bag"}])
    assert (row["product_1_source"], row["product_1_price"]) == ("pin_rule", "28")
    assert ids(client.get("/api/recommend?customer=ann"))[:3] == ["pot3", "bag", row["product_2_id"]]
    post("rules", rules=[], complete=True)
    assert ids(client.get("/api/recommend?customer=ann"))[0] == "bag"

    post("events", events=[purchase("cookie-1"), purchase(None, "cup", session_id="s9")])
    post("login", customer_id="kim", visitor_id="cookie-1", session_id="s9")
    post("aliases", aliases=[{"alias": "kim", "id": "kimberly"}])
    assert bought(shop, "kimberly") == [("cup", 1, None), ("hoe", 1, None)]
    assert post("forget", customers=["cookie-1"]) == {"ids": 4, "customers": 1}
    assert "no control group" in client.get("/api/impact?since=2025-01-01").json()["detail"]
    assert "NEO4J_FROM_URI" in client.post("/api/load", json={"kind": "events", "cypher": "RETURN 1"}).text


def test_a_posted_product_changes_only_the_columns_given_and_counts_in_the_next_list(client, shop):
    def post(*products):
        answer = client.post("/api/products", json={"products": products})
        assert answer.status_code == 200, answer.text
        return answer.json()

    def stored(id):
        cypher = """MATCH (p:Product {id: $id})
            RETURN p.name, p.price, p.available, COLLECT { MATCH (p)-[:TAGGED]->(t) RETURN t.id ORDER BY t.id }"""
        return tuple(shop.store.read(cypher, id=id)[0])

    assert "pot2" in ids(client.get("/api/similar?product=pot"))
    answer = post(
        {"product_id": "pot2", "available": False},
        {"product_id": "tea", "price": 1.125},
        {"product_id": "tea", "tags": ["loose", "black"]},
        {"product_id": 7, "name": "Mug", "stock": 3, "prise": 4},
        {"product_id": "hat", "name": "Sun Hat"},
        {"product_id": "hat-s", "parent_id": "hat", "price": 12, "available": 0},
        {"product_id": "hat-l", "parent_id": "hat", "price": 14, "available": 2},
    )
    assert (answer["skipped"], answer["notes"]) == ({}, ["These columns were not read: prise."])
    assert "pot2" not in ids(client.get("/api/similar?product=pot"))
    assert stored("pot2") == ("Blue Teapot", 32, False, [])
    assert stored("tea") == ("Assam Tea", 1.125, True, ["black", "loose"])
    assert stored("7") == ("Mug", None, True, [])
    assert stored("hat") == ("Sun Hat", 12, True, [])
    post({"product_id": "pot2", "available": True, "price": None})
    assert stored("pot2") == ("Blue Teapot", None, True, [])

    for parent in ({}, {"parent_id": "hat"}):  # one variant's stock leaves the other's as it was
        for variant, stock, on_sale in (("s", 0, True), ("l", 0, False), ("s", 1, True), ("l", 2, True)):
            post({"product_id": f"hat-{variant}", "available": stock, **parent})
            assert stored("hat") == ("Sun Hat", 12, on_sale, [])


def test_a_refused_catalogue_post_says_how_to_force_it_over_http(client):
    def post(price, **more):
        products = [{"product_id": f"n{at}", "name": f"Nail {at}", "price": price} for at in range(100)]
        return client.post("/api/products", json={"products": products, **more})

    assert post(2).status_code == 200
    assert post(200).json()["detail"].endswith("with force: true.")
    assert post(200, force=True).json()["stored"] == 100


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(client, tmp_path):
    # Real ids, for half of what it sends, get it past the look-ups.
    (tmp_path / "schemathesis.toml").write_text(
        """
        dictionaries.known.values = ["ann", "pot", "Garden", "Acme", "BOUGHT"]
        [parameters]
        customer = { dictionary = "known", probability = 0.5 }
        product = { dictionary = "known", probability = 0.5 }
        id = { dictionary = "known", probability = 0.5 }
        """
    )
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", str(client.base_url.join("/openapi.json"))]
    options = ["--checks", checks, "--phases", "fuzzing", "--max-examples", "10", "--generation-deterministic"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    operations = sum(map(len, client.get("/openapi.json").json()["paths"].values()))
    assert re.search(rf"Tested: {operations}\b", done.stdout), done.stdout
