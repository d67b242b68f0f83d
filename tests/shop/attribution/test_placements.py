"""Showings are counted, and each purchase is credited once, to its buyer's last click on the product."""

import json
import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from click.testing import CliRunner

from cartgraph import CartgraphError, Shop
from cartgraph.cli import main
from cartgraph.graphstore import attribution
from cartgraph.shop.attribution import showings
from tests.lists.shops import PRODUCTS

START = datetime(2025, 3, 1, tzinfo=UTC)


def event(customer, kind, product, hours, **more):
    when = (START + timedelta(hours=hours, microseconds=999_900)).isoformat()
    return {"customer_id": customer, "event": kind, "product_id": product, "time": when, **more}


def report(shop, *period):
    return {row[0]: tuple(row[2:]) for row in shop.placements(*period).itertuples(index=False)}


@pytest.fixture(scope="module")
def shop(module_shop):
    """A shop whose events were all sent twice. Pots cost 30, cups 8, hoes 20 and tea 5."""
    shop = module_shop
    shop.load_products(PRODUCTS)
    home, similar, cart = (shop.showings.record(name) for name in ("home", "similar", "cart.v2"))
    events = [
        # The last click wins, and one order of two clicked products is one order. The bag was never clicked.
        event("ann", "view", "pot", 0, recommendation_id=similar),
        event("ann", "view", "pot", 1, recommendation_id=home),
        event("ann", "view", "cup", 1, recommendation_id=home),
        *(event("ann", "purchase", product, 2, order_id="a1") for product in ("pot", "cup", "bag")),
        event("ann", "view", "pot", 3, recommendation_id=cart),
        # A visitor clicks an alias of the hoe, signs in, buys three at a discount on the last day and returns one.
        event("cookie", "view", "old-hoe", 0, recommendation_id=similar),
        event("Bob@example.com", "purchase", "hoe", 7 * 24, order_id="b1", quantity=3, price=18),
        event("Bob@example.com", "refund", "hoe", 9 * 24, order_id="b1", quantity=1),
        # Too late; returned in full; and someone else's click.
        event("cat", "view", "tea", 0, recommendation_id=cart),
        event("cat", "purchase", "tea", 7 * 24 + 1, order_id="c1"),
        event("dan", "view", "tea", 0, recommendation_id=cart),
        event("dan", "purchase", "tea", 1, order_id="d1"),
        event("dan", "refund", "tea", 2, order_id="d1"),
        event("eve", "purchase", "pot", 2, order_id="e1"),
        event("eve", "view", "pot", 1, recommendation_id=home.replace("home", "similar")),
    ]
    for _ in range(2):
        shop.load_events(pd.DataFrame(events))
        assert shop.record_clicks(events) == 1
    aliases = [("cookie", "bob@example.com", "customer"), ("old-hoe", "hoe", "product")]
    shop.load_aliases(pd.DataFrame(aliases, columns=["alias", "id", "kind"]))
    return shop


EXPECTED = {"home": (2, 1, 38), "similar": (2, 1, 36), "cart.v2": (3, 0, 0)}  # clicks, orders and revenue


def test_purchases_are_credited_once_to_the_last_click_across_aliases_and_net_of_refunds(shop):
    assert list(report(shop).items()) == list(EXPECTED.items())


def test_a_period_counts_clicks_and_purchases_by_their_own_times(shop):
    assert report(shop, "2025-03-02", "2025-04-01") == {"similar": (0, 1, 36)}
    assert report(shop, None, "2025-03-01T00:30") == {"cart.v2": (2, 0, 0), "similar": (2, 0, 0)}
    assert shop.placements("2020-01-01", "2020-01-02").columns[1:].tolist() == ["shown", "clicks", "orders", "revenue"]
    with pytest.raises(CartgraphError, match="not after"):
        shop.placements("2025-03-02", "2025-03-01")


def test_showings_of_several_processes_add_up_with_one_write_each(shop, monkeypatch):
    shop.showings.flush()
    monkeypatch.setattr(showings, "FLUSH_SECONDS", 60)
    writes, add_showings = [], attribution.add_showings
    monkeypatch.setattr(attribution, "add_showings", lambda *arguments: writes.append(add_showings(*arguments)))
    with Shop(shop.home) as other:
        ids = {one.showings.record("home") for one in (shop, other) for _ in range(100)}
        other.showings.record("home", shown=False)
    shop.showings.flush()
    assert (len(ids), len(writes)) == (200, 2)
    printed = CliRunner().invoke(main, ["placements", "--format", "json"]).stdout
    assert json.loads(printed)[0] == {"placement": "home", "shown": 201, "clicks": 2, "orders": 1, "revenue": 38}


def test_showings_are_written_by_themselves_after_a_delay(shop, monkeypatch):
    monkeypatch.setattr(showings, "FLUSH_SECONDS", 0.01)
    shop.showings.record("cart.v2")
    deadline = time.monotonic() + 30
    while attribution.count_showings(shop.store, 0, 2**62)["cart.v2"] < 2:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_backup_holds_showings_and_clicks(shop, tmp_path):
    before = shop.placements()
    shop.backup(tmp_path / "backup.zip")
    shop.restore(tmp_path / "backup.zip", replace=True)
    assert shop.placements().equals(before)


def test_forget_erases_clicks_under_every_alias_and_they_cannot_be_sent_again(shop):
    shop.forget("bob@example.com")
    again = [event("cookie", "view", "hoe", 0, recommendation_id=shop.showings.record("similar"))]
    shop.record_clicks(again)
    clickers = shop.store.read("MATCH (click:PlacementClick) RETURN DISTINCT click.customer")
    assert {id for (id,) in clickers} == {"ann", "cat", "dan"}
    assert report(shop) == EXPECTED | {"similar": (1, 0, 0)}
