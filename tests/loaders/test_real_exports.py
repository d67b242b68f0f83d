"""Real exports, against counts made with pandas alone. They are skipped where the shared folder is absent."""

from pathlib import Path

import pandas as pd
import pytest

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="needs the shared data folder")


def read(name):
    return pd.read_csv(DATA / name, dtype=str, encoding="utf-8-sig")


def test_rees46_loses_only_its_cut_off_line(dry):
    whole = read("samples/rees46_events.csv")[:-1]
    report = dry("events", DATA / "samples/rees46_events.csv")
    assert report.skipped == {"fewer fields than the header": 1}
    assert {name: report.counts[f"{name}s"] for name in ("view", "cart", "purchase")} == dict(
        whole.event_type.value_counts()
    )
    assert (report.counts["customers"], report.counts["products"]) == (
        whole.user_id.nunique(),
        whole.product_id.nunique(),
    )


def test_shopify_orders_find_their_customers_and_gift_cards(dry):
    lines = read("samples/shopify_orders.csv")
    report = dry("events", DATA / "samples/shopify_orders.csv")
    assert report.counts["customers"] == lines.Email.str.lower().nunique()
    assert report.counts["guests"] == lines.groupby("Name").Email.first().isna().sum()
    assert lines["Lineitem name"].isin(report.fees).sum() == 17


def test_catalogues_have_a_product_for_each_parent(dry):
    assert (
        dry("products", DATA / "samples/shopify_products.csv").counts["products"]
        == read("samples/shopify_products.csv").Handle.nunique()
    )
    assert (
        dry("products", DATA / "samples/woocommerce_products.csv").counts["products"]
        == read("samples/woocommerce_products.csv").Parent.isna().sum()
    )


def test_ga4_carts_do_not_explode(dry):
    events = pd.read_parquet(DATA / "samples/ga4_export.parquet", columns=["event_name", "items", "ecommerce"])
    orders = events["ecommerce"].str.get("transaction_id")[events["event_name"] == "purchase"]
    events = events.drop(orders.index[orders.duplicated()])  # a purchase that was sent twice counts once
    items = events.explode("items").dropna()
    chosen = items[[item["quantity"] is not None for item in items["items"]]].event_name.value_counts()
    counts = dry("events", DATA / "samples/ga4_export.parquet").counts
    assert (counts["carts"], counts["purchases"]) == (chosen["add_to_cart"], chosen["purchase"])
