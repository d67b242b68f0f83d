"""The control group's lists, and `impact`."""

import json

import pytest

from cartgraph.core.control_group import control_group
from cartgraph.cypher import query
from tests.lists.shops import FIVE_LINES, ORDERS, configure, events, tea_shop
from tests.shop.ingest.test_load import frame

BEST_SELLERS = ["bag", "pot", "tea"]


def test_the_control_group_gets_best_sellers_on_every_interface_until_it_is_turned_off(shop):
    tea_shop(shop, holdout=0.5)
    late = [f"late{number}" for number in range(6)]
    shop.load_events(events(dict.fromkeys(late, "hoe"), "view", 5))
    everyone = [*ORDERS, *late]
    control = set(control_group(everyone, 0.5))
    assert control & set(late) and control & set(ORDERS) and len(control) < len(everyone)
    for options in ({}, {"live": True}, {"max_price": 99}):
        lists = shop.recommend(everyone, n=3, **options)
        theirs = lists[lists["source"] == "control"]
        assert theirs.groupby("customer_id")["product_id"].agg(list).to_dict() == dict.fromkeys(control, BEST_SELLERS)
    for customer in control:
        rows = shop.store.read(query("for_you"), customer={"id": customer, "n": 3})
        assert [(row["product_id"], row["source"]) for row in rows] == [(id, "control") for id in BEST_SELLERS]
        if customer in ORDERS:
            assert [row["p.id"] for row in shop.store.read(FIVE_LINES, customer=customer)][:3] == BEST_SELLERS

    configure(shop)
    shop.publish()
    assert set(shop.recommend(everyone, n=3)["source"]) == {"personal"}


def test_impact_counts_what_each_group_bought_and_kept(shop, cli):
    tea_shop(shop, holdout=0.5)
    control = control_group(ORDERS, 0.5)
    treated = [customer for customer in ORDERS if customer not in control]
    # 2 of 3 teas at 4, a pot at the catalogue's 28, and a hoe that went back. An older order's refund is not theirs.
    shop.load_events(
        frame(f"""customer_id,product_id,event,time,order_id,quantity,price
        {treated[0]},tea,purchase,2025-04-02,a,3,4
        {treated[0]},tea,refund,2025-04-09,a,1,4
        {treated[1]},pot3,purchase,2025-04-03,b,1,
        {control[0]},hoe,purchase,2025-04-03,c,1,20
        {control[0]},hoe,refund,2025-04-04,c,1,20
        {control[1]},cup,purchase,2025-04-05,d,1,7
        {control[1]},cup,purchase,2025-06-05,e,1,7
        ann,bag,refund,2025-04-05,ann-1,1,1
        ,cup,purchase,2025-04-05,guest,1,7""")
    )
    found = json.loads(cli("impact", "--since", "2025-04-01", "--until", "2025-05-01", "--format", "json").stdout)
    assert found["customers"] == {"lists": len(treated), "control": len(control)}
    means = [mean for one in found["comparisons"] for mean in (one["lists"], one["control"])]
    assert means == pytest.approx([2 / len(treated), 1 / len(control), (8 + 28) / len(treated), 7 / len(control)])
    assert "too small to tell" in cli("impact", "--since", "2025-04-01").stderr
