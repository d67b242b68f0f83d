"""The simulated shop has what the demo and the benchmarks say that it has."""

import pandas as pd
import pytest

from cartgraph.core.errors import InputError
from cartgraph.loaders.simulated import SHAPES, simulate
from cartgraph.loaders.simulated import shop as module


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("events", [1, 2500])
def test_the_files_hold_exactly_the_events_asked_for(tmp_path, monkeypatch, shape, events):
    monkeypatch.setattr(module, "EVENTS_AT_ONCE", 1000)
    files = {kind: pd.read_csv(path) for kind, path in simulate(events, shape=shape).write(tmp_path).items()}
    log = files["events"]
    assert len(log) == events
    assert pd.to_datetime(log["time"]).is_monotonic_increasing
    assert log["product_id"].isin(files["products"]["product_id"]).all()
    assert (log.groupby("session_id")["customer_id"].nunique() == 1).all()
    assert set(files["customers"]["customer_id"]) == set(log.query("event == 'purchase'")["customer_id"])


def test_a_seed_gives_one_shop():
    assert simulate(500, seed=1).events.equals(simulate(500, seed=1).events)
    assert not simulate(500, seed=1).events.equals(simulate(500, seed=2).events)


def test_every_product_has_a_name_of_its_own():
    assert simulate(100, products=5003).products["name"].nunique() == 5003


def test_a_marketplace_has_a_long_tail():
    events = simulate(50_000, shape="marketplace").events
    assert (events["customer_id"].value_counts() == 1).mean() > 0.6
    assert (events["event"] == "view").mean() > 0.9
    looks = events["product_id"].value_counts()
    assert looks.max() > 100 * looks.median()


def test_a_grocers_customers_mostly_buy_again():
    events = simulate(50_000, shape="grocer").events
    assert (events["event"] == "purchase").all()
    assert events.duplicated(["customer_id", "product_id"]).mean() > 0.5


def test_tea_is_what_goes_with_a_teapot():
    shop = simulate()
    aisles = shop.purchases.merge(shop.products, on="product_id")[["session_id", "category"]].drop_duplicates()
    with_a_teapot = aisles[aisles["session_id"].isin(aisles.query("category == 'Kitchen > Teapots'")["session_id"])]
    assert with_a_teapot["category"].value_counts().index[1] == "Kitchen > Tea"


def test_an_unknown_shape_is_told_the_choices():
    with pytest.raises(InputError, match="boutique, marketplace, grocer"):
        simulate(shape="bakery")
