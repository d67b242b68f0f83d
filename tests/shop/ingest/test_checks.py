"""Ordinary mistakes in a shop's files do no harm."""

from itertools import permutations

import pandas as pd
import pytest

from cartgraph.core.errors import LoadRefused
from tests.shop.ingest.test_load import empty, frame, graph, products


def catalogue(first=0, stop=240, **columns):
    ids = [f"p{n}" for n in range(first, stop)]
    return pd.DataFrame({"product_id": ids, "name": ids, "price": 5, "available": True} | columns)


def purchases(product, count):
    return pd.DataFrame({"customer_id": range(count), "product_id": product, "event": "purchase"})


def test_a_load_that_would_shock_the_shop_is_refused_with_its_figures_and_writes_nothing(shop, cli):
    shop.load_products(catalogue(), complete=True)
    before = graph(shop.store), shop.loads().to_dict()
    refusals = [
        (shop.load_products, catalogue(available=False), {}, r"240 of the 240 products on sale \(100%\) off sale"),
        (shop.load_products, catalogue(stop=60), {"complete": True}, "180 of the 240 products"),
        (shop.load_products, catalogue(1000, 1240), {"complete": True}, "240 of the 240 products"),
        (shop.load_products, catalogue(price=500), {}, "prices of 240 products .* 'p0' from 5 to 500"),
        (shop.load_products, catalogue(1000, 1100).drop(columns="name"), {}, "100 of its 100 rows"),
        (shop.load_events, purchases("TEST", 150), {}, "150 of its 150 events"),
    ]
    for load, table, options, figures in refusals:
        with pytest.raises(LoadRefused, match=f"{figures}.*--force"):
            load(table, **options)
    staging = purchases("TEST", 150).to_csv(index=False)
    assert cli("load", "events", "-", input=staging).exit_code == 3
    assert (graph(shop.store), shop.loads().to_dict()) == before

    assert "Forced, although 150 of its 150" in cli("load", "events", "-", "--force", input=staging).stdout
    assert shop.load_events(purchases("POSTED", 150), posted=True).stored == 150
    assert [id for id, available in products(shop.store, "available").items() if not available] in (
        ["TEST", "POSTED"],
        ["POSTED", "TEST"],
    )


def test_first_and_ordinary_loads_need_no_force_and_a_catalogue_reports_what_it_changed(shop):
    in_cents = purchases([f"p{n}" for n in range(700)], 700).assign(price=500)
    assert shop.load_events(in_cents).matched is None
    assert shop.load_products(catalogue(), complete=True).counts["added"] == 240
    daily = catalogue(stop=250, price=[6] * 7 + [5] * 243, available=[False] * 99 + [True] * 151)
    expected = {"products": 250, "added": 10, "back on sale": 0, "off sale": 99, "price changed": 7}
    assert shop.load_products(daily).counts == expected
    assert shop.load_products(catalogue()).counts["back on sale"] == 99
    assert not shop.load_products(catalogue(1000, 1100)).notes
    [note] = shop.load_products(catalogue(150, 450), complete=True).notes
    assert note == "250 of the 350 products on sale (71%) went off sale, and 200 others came on."


def test_a_complete_catalogue_stays_complete_until_a_catalogue_lists_the_product(shop):
    shop.load_products(frame("product_id,name\nSPOON,Oak Spoon\nBOWL,Elm Bowl"), complete=True)
    shop.load_events(
        frame("customer_id,product_id,time\nann,GONE,2024-03-01\nbob,GONE,2024-03-02\ncat,SPOON,2024-03-03")
    )
    shop.run("popular")
    assert shop.recommend("dan")["product_id"].tolist() == ["SPOON", "BOWL"]
    shop.load_products(frame("product_id\nGONE"))
    assert shop.recommend("dan", live=True)["product_id"].tolist()[0] == "GONE"


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        (["2025-06-27 10:00:00,failed"], 0),
        (["2025-06-27 10:00:00,failed", "2025-06-27 10:00:00,completed"], 1),
        (["2025-06-27 10:00:00,completed", "2025-06-29 12:00:00,refunded"], 0),
        (["2025-06-20,paid", "2025-06-20T10:15:30.250Z,paid", "20/06/2025 10:15,paid"], 1),
    ],
    ids=["failed", "failed and then paid", "refunded later", "three time formats"],
)
def test_an_order_in_several_exports_is_one_whichever_comes_first(shop, lines, count):
    for order in list(permutations(lines))[:: max(len(lines) - 1, 1) ** 2]:
        empty(shop.store)
        for line in order:
            shop.load_events(frame(f"customer_id,product_id,order_id,time,status\nann,P1,1001,{line}"))
        [edge] = shop.store.read("MATCH ()-[r:BOUGHT]->() RETURN r.count, size(r.times)")
        assert tuple(edge) == (count, 1)
