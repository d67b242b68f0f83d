"""Who may call what: the token, the public key, visitor ids, customers' signatures and the rate limit."""

from datetime import UTC, datetime, timedelta

import pytest

from cartgraph.web.problems import reword_for_http
from cartgraph.web.rate_limit import RateLimiter
from tests.web.keys import AS_PUBLIC, AS_SHOP, PUBLIC_KEY, TOKEN, as_customer

SITE = "https://shop.example"
NOON = "2025-03-05T12:00:00Z"


def view(customer, product="hoe", **more):
    return {"customer_id": customer, "product_id": product, "event": "view", "time": NOON, **more}


def post(client, headers, *events):
    return client.post("/api/events", json={"events": list(events)}, headers=headers)


def viewed(shop, customer):
    return {id for (id,) in shop.store.read("MATCH (:Customer {id: $id})-[:VIEWED]->(p) RETURN p.id", id=customer)}


@pytest.fixture(scope="module")
def guarded(serving):
    return serving(token=TOKEN, public_key=PUBLIC_KEY, origins=[SITE], public_rate=1000)


@pytest.fixture
def visitor(guarded):
    return guarded.post("/api/visitor", headers=AS_PUBLIC).json()["visitor_id"]


CALLERS = ({}, {"Authorization": "Bearer wrong"}, AS_PUBLIC, as_customer("bob"), as_customer("ann"), AS_SHOP)
# The statuses for: no key, a wrong one, the public key, another customer's signature, ann's signature, the token.
ANYONE = (200, 200, 200, 200, 200, 200)
ANY_KEY = (401, 401, 200, 200, 200, 200)
ANN_OR_SHOP = (401, 401, 403, 403, 200, 200)
SHOP_ONLY = (401, 401, 403, 403, 403, 200)
# Each endpoint that is open to more than the token, with a request to it. Every other is SHOP_ONLY.
TABLE = {
    "GET /health": (ANYONE, {}),
    "GET /api/recommend": (ANN_OR_SHOP, {"params": {"customer": "ann"}}),
    "POST /api/page": (ANN_OR_SHOP, {"json": {"placements": ["buy_again"], "customer": "ann"}}),
    "POST /api/rerank": (ANN_OR_SHOP, {"json": {"products": ["pot"], "customer": "ann"}}),
    "POST /api/recommend/visitor": (ANY_KEY, {"json": {"events": []}}),
    "GET /api/recommend/cart": (ANY_KEY, {}),
    "GET /api/similar": (ANY_KEY, {"params": {"product": "pot"}}),
    "GET /api/together": (ANY_KEY, {"params": {"product": "pot"}}),
    "POST /api/visitor": (ANY_KEY, {}),
    "POST /api/events": (ANN_OR_SHOP, {"json": {"events": [view("ann")]}}),
}


def test_every_endpoint_against_every_kind_of_caller(guarded):
    paths = guarded.get("/openapi.json").json()["paths"]
    endpoints = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert endpoints > set(TABLE) | {"GET /api/history", "POST /api/rules", "POST /api/forget", "GET /metrics"}
    for endpoint in endpoints:
        expected, request = TABLE.get(endpoint, (SHOP_ONLY, {}))
        found = [guarded.request(*endpoint.split(), headers=headers, **request).status_code for headers in CALLERS]
        if expected == SHOP_ONLY and found[-1] == 422:
            found[-1] = 200  # the token got it in, and then it lacked its parameters
        assert tuple(found) == expected, endpoint


@pytest.mark.parametrize(
    "request_line",
    ["GET /api/new", "GET /api/events", "HEAD /api/status", "GET /api/status/", "GET /static/%2e%2e/app.py"],
)
def test_what_is_not_marked_public_is_closed(guarded, request_line):
    status = guarded.request(*request_line.split(), headers=AS_PUBLIC).status_code
    assert status == (404 if "static" in request_line else 403)


@pytest.mark.parametrize(
    ("options", "named"),
    [({"seconds": -1}, "expired"), ({"seconds": 10**12}, "in seconds"), ({"key": PUBLIC_KEY}, "not this customer's")],
)
def test_a_signature_must_be_the_tokens_and_expire(guarded, options, named):
    answer = post(guarded, as_customer("ann", **options), view("ann"))
    assert (answer.status_code, named in answer.json()["detail"]) == (403, True)


def test_the_public_key_posts_only_a_shoppers_own_views_and_carts(guarded, shop, visitor):
    forged = visitor[:-1] + ("0" if visitor[-1] != "0" else "1")
    for wrong in (
        view(visitor, event="purchase"),
        view(visitor, event="refund"),
        view(visitor, price=0.01),
        view(visitor, order_id="1001"),
        view(None, session_id="someone's session"),
        view("ann"),
        view(forged),
        view(shop.showings.record("visitor")),  # signed, but for another purpose
    ):
        assert post(guarded, AS_PUBLIC, view(visitor), wrong).status_code == 403, wrong
    assert post(guarded, as_customer("ann"), view("ann", event="purchase")).status_code == 403
    assert post(guarded, AS_PUBLIC, *[view(visitor)] * 51).status_code == 403
    assert viewed(shop, visitor) == set()


def test_public_posts_create_no_product_and_no_future(guarded, shop, visitor):
    tomorrow = (datetime.now(UTC) + timedelta(hours=23)).isoformat()
    answer = post(guarded, AS_PUBLIC, view(visitor, "spam"), view(visitor, time=tomorrow))
    assert answer.json() == {"stored": 1, "skipped": {"an unknown product": 1}}
    assert not shop.store.read("MATCH (p:Product {id: 'spam'}) RETURN p")
    assert not shop.store.read("MATCH ()-[r:VIEWED]->() WHERE r.last > datetime() RETURN r")
    assert viewed(shop, visitor) == {"hoe"}


def test_unknown_ids_do_not_make_each_public_post_read_the_catalogue(guarded, visitor, monkeypatch):
    post(guarded, AS_PUBLIC, view(visitor, "spam"))
    monkeypatch.delattr("cartgraph.graphstore.writers.nodes.all_products")
    assert post(guarded, AS_PUBLIC, view(visitor, "more spam")).json()["skipped"] == {"an unknown product": 1}


def test_a_visitor_id_never_resolves_through_an_alias(guarded, shop, visitor):
    post(guarded, AS_PUBLIC, view(visitor, "cup"))
    swapped = guarded.post("/api/login", json={"visitor_id": "eve", "customer_id": visitor}, headers=AS_SHOP)
    assert swapped.status_code == 422  # which would give the visitor id all of eve's history
    guarded.post("/api/login", json={"visitor_id": visitor, "customer_id": "eve"}, headers=AS_SHOP)
    answer = post(guarded, AS_PUBLIC, view(visitor, "tea"))
    assert answer.json() == {"stored": 0, "skipped": {"a visitor who has signed in since": 1}}
    assert viewed(shop, "eve") == {"cup"}

    def lists(customer, headers):
        asked = {"json": {"customer": customer, "placements": ["buy_again"]}, "headers": headers}
        ordered = {"json": {"customer": customer, "products": ["pot", "tea", "seed", "hoe"]}, "headers": headers}
        return (
            guarded.post("/api/page", **asked).json()["lists"][0]["items"],
            guarded.post("/api/rerank", **ordered).json()["items"],
            guarded.get("/api/recommend", params={"customer": customer}, headers=headers).json()["items"],
        )

    eves, strangers = lists("eve", as_customer("eve")), lists("a stranger", AS_SHOP)
    assert all(hers != theirs for hers, theirs in zip(eves, strangers, strict=True))
    assert lists(visitor, AS_PUBLIC) == strangers
    assert lists(visitor, AS_SHOP) == eves


def test_a_view_with_a_made_up_recommendation_id_is_stored_and_is_no_click(guarded, shop, visitor):
    real = shop.showings.record("sidebar")
    events = view(visitor, "cup", recommendation_id=real), view(visitor, recommendation_id="sidebar.1.2")
    answer = post(guarded, AS_PUBLIC, *events).json()
    assert (answer["stored"], sum(answer["skipped"].values())) == (2, 1)
    row = {"placement": "sidebar", "shown": 1, "clicks": 1, "orders": 0, "revenue": 0}
    assert row in guarded.get("/api/placements", headers=AS_SHOP).json()


@pytest.mark.parametrize(
    ("placement", "who"),
    [
        ("guest", {"session_id": "Big Sale"}),
        ("float", {"customer_id": "17850.0"}),
        ("mail", {"customer_id": "A@b.example"}),
    ],
)
def test_a_click_finds_its_purchase_whatever_form_the_shoppers_id_has(guarded, shop, placement, who):
    click = view(None, time="2025-03-05T11:00:00.999999+01:00", recommendation_id=shop.showings.record(placement))
    post(guarded, AS_SHOP, click | who, view(None, event="purchase", order_id=placement) | who)
    row = {"placement": placement, "shown": 1, "clicks": 1, "orders": 1, "revenue": 20}
    assert row in guarded.get("/api/placements", headers=AS_SHOP).json()


def test_only_this_machines_names_and_the_allowed_origins_are_answered(client, guarded):
    assert client.get("/health", headers={"Host": "localhost:1"}).status_code == 200
    assert client.get("/health", headers={"Host": "shop.example"}).status_code == 403
    assert client.get("/health", headers={"Origin": str(client.base_url).rstrip("/")}).status_code == 200
    assert client.post("/api/events", json={}, headers={"Origin": SITE}).status_code == 403
    behind_a_proxy = {"Origin": "https://lists.shop.example", "Sec-Fetch-Site": "same-origin"}
    assert client.get("/health", headers=behind_a_proxy).status_code == 200

    assert guarded.get("/api/status", headers=AS_SHOP | {"Host": "lists.shop.example"}).status_code == 200
    headers = "authorization,content-type,x-customer-signature"
    preflight = {"Origin": SITE, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": headers}
    assert guarded.options("/api/events", headers=preflight).status_code == 200
    allowed = guarded.post("/api/visitor", headers=AS_PUBLIC | {"Origin": SITE})
    assert (allowed.status_code, allowed.headers["Access-Control-Allow-Origin"]) == (200, SITE)
    for origin in ("https://other.example", "null"):
        assert guarded.post("/api/visitor", headers=AS_PUBLIC | {"Origin": origin}).status_code == 403


def test_the_public_key_is_rate_limited_by_address_and_the_token_is_not(serving):
    limited = serving(token=TOKEN, public_key=PUBLIC_KEY, public_rate=0.2)
    answers = [limited.post("/api/visitor", headers=AS_PUBLIC) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert 1 <= int(answers[-1].headers["Retry-After"]) <= 5
    assert limited.post("/api/visitor", headers=AS_SHOP).status_code == 200
    assert limited.post("/api/visitor", headers=AS_PUBLIC | {"X-Forwarded-For": "192.0.2.1"}).status_code == 200


def test_a_bucket_refills_and_an_ipv6_network_is_one_client(monkeypatch):
    limiter, clock = RateLimiter(1), [1000.0]
    monkeypatch.setattr("cartgraph.web.rate_limit.time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    assert [limiter.seconds_to_wait(f"2001:db8::{host}") for host in range(12)] == [0] * 10 + [1, 1]
    assert limiter.seconds_to_wait("2001:db8:0:1::1") == 0
    clock[0] += 2
    assert [limiter.seconds_to_wait("2001:db8::1") for _ in range(3)] == [0, 0, 1]


@pytest.mark.parametrize(
    ("message", "over_http"),
    [
        ("--until is not after --since; swap them.", "until is not after since; swap them."),
        ("In <DataFrame>, 'a: b' may be stock: pass --map a=b, or --map a=.", "In the request, 'a: b' may be stock."),
        ("<DataFrame> is wrong; use cartgraph load events.", "The request is wrong; use POST /api/events."),
        ("It has no date; pass --dates day-first.", "It has no date."),
        ("There is no product '--since; --x'; the nearest is 'a-n'.",) * 2,
        (
            "A product's list is empty; load some with `cartgraph load products FILE`.",
            "A product's list is empty; load some with POST /api/products.",
        ),
    ],
)
def test_errors_speak_of_http_and_leave_the_callers_text_alone(message, over_http):
    assert reword_for_http(message) == over_http
