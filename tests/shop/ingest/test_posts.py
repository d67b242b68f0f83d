"""Posted events, against the same rows loaded as files."""

import random

import pandas as pd

from cartgraph import Shop
from cartgraph.shop.ingest import posts
from cartgraph.shop.ingest.fact_writers import event_writer
from cartgraph.shop.ingest.posts import Receipt
from tests.shop.ingest.test_load import empty, graph

CATALOGUE = pd.DataFrame({"product_id": ["pot", "cup"], "sku": ["POT-1", None], "name": ["Pot", "Cup"]})


def view(customer, product="pot", minute=0, **more):
    time = f"2025-03-01T10:{minute:02}:00.250Z"
    return {"customer_id": customer, "product_id": product, "event": "view", "time": time} | more


def random_post(rng):
    def event():
        kind = rng.choice(["view", "cart", "remove_from_cart", "purchase", "purchase"])
        return view(
            rng.choice(["ann", "cookie", "gone", "Zoe@Example.com", None]),
            rng.choice(["pot", "POT-1", "cup", "unlisted"]),
            rng.randrange(3),
            event=kind,
            session_id=rng.choice(["s1", "10.0.0.1"]),
            order_id=rng.choice(["o1", "o2", None]) if kind == "purchase" else None,
            quantity=rng.choice([None, 2.0]),
            price=rng.choice([None, 0.0, 4.5, 7.0]),
        )

    return [event() for _ in range(20)]


def test_ordinary_posts_skip_the_file_loader_and_give_the_same_graph(shop, monkeypatch):
    rng = random.Random(0)
    first, second = random_post(rng), random_post(rng)

    def outcome():
        empty(shop.store)
        shop.load_products(CATALOGUE)
        shop.load_aliases(pd.DataFrame({"alias": ["cookie"], "id": ["ann"]}))
        shop.forget("gone")
        receipts = [*shop.post_events([first, first]), *shop.post_events([second])]
        return receipts, graph(shop.store), shop.status().events, shop.loads()["rows"].tolist()

    with monkeypatch.context() as patch:
        patch.setattr(posts, "parse_post", lambda *_: None)
        expected = outcome()
    monkeypatch.delattr(posts, "load_events")
    for ours, theirs in zip(outcome(), expected, strict=True):
        assert ours == theirs
    assert all(receipt.stored and receipt.skipped for receipt in expected[0])


def test_a_post_that_needs_the_loader_gets_its_verdict_and_harms_no_other(shop):
    bought, refunded = (view("ann", event=kind, order_id="o1") for kind in ("purchase", "refund"))
    receipts = shop.post_events([[bought, view("bob")], [view("é" * 600)], [refunded]])
    assert (receipts[0], receipts[2]) == (Receipt(2, {}), Receipt(1, {}))
    assert "over 1,000 bytes" in str(receipts[1])
    assert shop.status().events == {"view": 1, "cart": 0, "purchase": 0}


def test_events_posted_between_the_batches_of_a_load_survive_it(shop, monkeypatch):
    monkeypatch.setattr(event_writer, "EVENTS_A_WRITE", 2)
    event_lock, minutes = shop.store.event_lock, []

    def post_first():
        """Post to the relationships that the load has just read, and is about to write."""
        minutes.append(len(minutes) + 1)
        assert storefront.post_events([[view(id, minute=minutes[-1]) for id in "abcde"]]) == [Receipt(5, {})]
        return event_lock()

    monkeypatch.setattr(shop.store, "event_lock", post_first)
    with Shop() as storefront:
        shop.load_events(pd.DataFrame([view(id) for id in "abcde"]))
    counts = shop.store.read("MATCH (:Customer)-[r:VIEWED]->() RETURN collect(r.count)")[0][0]
    assert len(minutes) > 3
    assert counts == [1 + len(minutes)] * 5
    assert shop.status().events["view"] == sum(counts)
