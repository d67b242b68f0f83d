"""Placements, whole pages, re-ranking, variety and reasons, on one simulated shop."""

import asyncio
import json
from collections import Counter

import pandas as pd
import pytest
from click.testing import CliRunner

from cartgraph import Shop
from cartgraph.cli import main
from cartgraph.core.errors import InputError, SettingsError
from cartgraph.core.settings import Settings
from cartgraph.core.settings.placements import LIST_KINDS
from cartgraph.shop.serving.assembly import fused_order
from tests.lists.shops import simulated_shop

SETTINGS = """
[placements.home]
list = "for_you"
n = 8
max_repeats = 1

[placements.cheap]
list = "best_sellers"
max_price = 20

[reasons]
bought_with = "Wird oft mit {product} gekauft"
"""


@pytest.fixture(scope="module")
def shop(module_shop):
    """With its `products`, `events` and some `regulars` beside it. These tests only read."""
    tables = simulated_shop(module_shop, "item-knn", settings=SETTINGS)
    module_shop.products, module_shop.events = tables.products.set_index("product_id"), tables.events
    bought = tables.events[tables.events["event"] == "purchase"]
    module_shop.bought = bought.groupby("customer_id")["product_id"].agg(set)
    module_shop.regulars = bought["customer_id"].value_counts().index[:6].tolist()
    on_sale = bought[bought["product_id"].map(module_shop.products["available"])]
    module_shop.popular = on_sale["product_id"].value_counts().index.tolist()
    return module_shop


def ids(page):
    return {one.placement: [row.product_id for row in one.items] for one in page.lists}


def test_a_page_has_no_product_twice_and_none_of_its_own(shop):
    customer, (product, *cart) = shop.regulars[0], shop.popular[:3]
    lists = ids(shop.page(LIST_KINDS[::-1], customer=customer, product=product, cart=cart))
    shown = [id for rows in lists.values() for id in rows]
    assert len(shown) == len(set(shown)) and not {product, *cart} & set(shown)
    assert all(shop.products["available"][shown])
    assert {len(lists[kind]) for kind in LIST_KINDS if kind not in ("buy_again", "recently_viewed")} == {10}
    assert set(lists["buy_again"]) <= shop.bought[customer]


def test_each_kind_of_list_holds_what_its_name_says(shop):
    customer, product = shop.regulars[0], shop.popular[0]
    assert ids(shop.page("similar", product=product))["similar"] == shop.similar(product)["product_id"].tolist()
    assert ids(shop.page("together", product=product))["together"] == shop.together(product)["product_id"].tolist()
    assert ids(shop.page("cart", cart=[product]))["cart"] == shop.recommend(cart=product)["product_id"].tolist()
    for kind in ("trending", "best_sellers"):
        assert ids(shop.page(kind))[kind] == shop.query(kind)["product_id"].tolist()
    for kind in ("buy_again", "recently_viewed"):
        assert (
            ids(shop.page(kind, customer=customer))[kind] == shop.query(kind, customer=customer)["product_id"].tolist()
        )
        assert ids(shop.page(kind, customer="stranger"))[kind] == []
    assert ids(shop.page("recently_viewed", events=shop.popular[:3]))["recently_viewed"] == shop.popular[2::-1]
    department = shop.products["category"][product].split(" > ")[0]
    within = ids(shop.page("best_sellers", category=department))["best_sellers"]
    assert within[0] == product and shop.products["category"][within].str.startswith(department).all()
    assert (shop.products["price"][ids(shop.page("cheap"))["cheap"]] <= 20).all()


def test_a_product_page_is_ordered_for_the_shopper_and_a_cart_leaves_out_what_they_own(shop):
    product = shop.popular[0]
    orders = {tuple(ids(shop.page("similar", product=product, customer=one))["similar"]) for one in shop.regulars}
    assert len(orders) > 1
    assert {id for order in orders for id in order} <= set(shop.similar(product, n=24)["product_id"])
    anonymous = set(ids(shop.page("cart", cart=[product], n=30))["cart"])
    owner = max(shop.regulars, key=lambda one: len(shop.bought[one] & anonymous))
    assert shop.bought[owner] & anonymous
    assert not shop.bought[owner] & set(ids(shop.page("cart", cart=[product], customer=owner, n=30))["cart"])


@pytest.mark.parametrize("placements", [["for_you"], ["home", "similar", "trending"]])
def test_paging_neither_repeats_nor_skips(shop, placements):
    context = {"customer": shop.regulars[1], "product": shop.popular[1]}
    pages = [shop.page(placements, offset=offset, n=20, **context) for offset in range(0, 140, 20)]
    shown = [row.product_id for page in pages for one in page.lists for row in one.items]
    assert len(shown) == len(set(shown))
    assert set(shown) == set(shop.products.index[shop.products["available"]]) - {context["product"]}
    assert [row.rank for row in pages[1].lists[0].items] == list(range(21, 41))
    if len(placements) == 1:
        assert shown == ids(shop.page(placements, n=200, **context))["for_you"]


def test_unknown_ids_are_passed_over_and_named(shop):
    product = shop.popular[0]
    page = shop.page(["cart", "similar"], customer="who", product="what", cart=[product, "gone"], category="Nowhere")
    assert page.unknown == {"products": ["what", "gone"], "customers": ["who"], "categories": ["Nowhere"]}
    assert ids(page)["cart"] == ids(shop.page("cart", cart=[product]))["cart"] and len(ids(page)["similar"]) == 10
    cart = asyncio.run(shop.recommend_async(cart=[product, "gone"]))
    assert [row.product_id for row in cart.items] == ids(page)["cart"] and cart.unknown["products"] == ["gone"]
    with pytest.raises(InputError, match=r"no placement 'hom'.*home"):
        shop.page("hom")


def test_repeats_are_capped_on_every_interface_but_not_by_default(shop):
    customer = shop.regulars[0]
    everything, bought = shop.recommend(customer, n=60)["product_id"].tolist(), shop.bought[customer]
    repeats = [id for id in everything if id in bought]
    assert len(set(everything[:10]) & bought) > 1
    expected = [id for id in everything if id not in repeats[1:]]
    assert shop.recommend(customer, max_repeats=1)["product_id"].tolist() == expected[:10]
    assert ids(shop.page("home", customer=customer))["home"] == expected[:8]
    assert shop.query("for_you", customer=customer, max_repeats=1, n=5)["product_id"].tolist() == expected[:5]
    printed = CliRunner().invoke(main, ["page", "home", "--customer", customer, "--format", "json"]).stdout
    assert [row["product_id"] for row in json.loads(printed)] == expected[:8]
    assert not bought & set(ids(shop.page("best_sellers", customer=customer, max_repeats=0))["best_sellers"])


def test_near_duplicates_are_capped(shop):
    def families(frame):
        """How many rows share their category and the last two words of their name."""
        products = shop.products.loc[frame["product_id"]]
        return Counter(zip(products["category"], products["name"].str.split().str[-2:].map(tuple), strict=True))

    crowded = max(shop.popular[:15], key=lambda product: max(families(shop.similar(product)).values()))
    assert max(families(shop.similar(crowded)).values()) > 1
    capped = shop.similar(crowded, max_similar=1)
    assert len(capped) == 10 and max(families(capped).values()) == 1


def test_reranking_drops_nothing_and_weighs_the_given_order(shop):
    customer, given = shop.regulars[0], shop.popular[20:0:-1]
    sold_out = shop.products.index[~shop.products["available"]][0]

    def order(**options):
        return shop.rerank(["gone", sold_out, *given, given[0]], **options)

    by_model = shop.recommend(customer, n=20, only=given)["product_id"].tolist()
    assert order(customer=customer, weight=1)["product_id"].tolist() == [*by_model, "gone", sold_out]
    assert order(customer=customer, weight=0)["product_id"].tolist() == [*given, "gone", sold_out]
    assert order(customer="stranger", weight=1)["product_id"].tolist() == [*given, "gone", sold_out]
    halfway = order(events=given[-1:])
    assert halfway["product_id"].tolist()[:-2] != given and sorted(halfway["product_id"][:-2]) == sorted(given)
    assert halfway["source"].tolist()[-2:] == ["unknown", "unavailable"]


def test_rank_fusion_takes_the_weighted_mean_of_two_ranks():
    # a: (0 + 3) / 2, b: (1 + 0) / 2, c: (2 + 2) / 2, d: (3 + 1) / 2. Of two equal ones, the preferred goes first.
    assert fused_order("abcd", {"b": 0, "d": 1, "c": 2}, 0.5) == [1, 0, 3, 2]


def test_a_reason_has_a_code_its_product_and_the_shops_wording(shop):
    product, names = shop.popular[0], shop.products["name"]
    lists = [shop.together(product), shop.together(product, live=True), shop.query("bought_together", product=product)]
    lists += [shop.recommend(shop.regulars, n=20, live=live) for live in (False, True)]
    for rows in lists:
        rows = rows[rows["reason_code"] == "bought_with"]
        assert len(rows)
        assert rows["reason"].tolist() == [f"Wird oft mit {names[id]} gekauft" for id in rows["reason_product_id"]]


def test_several_products_get_a_list_each_under_their_anchor_id(shop, tmp_path):
    one, other = shop.popular[:2]
    both = shop.similar([other, "gone", one], n=3)
    assert both["anchor_id"].tolist() == [other] * 3 + [one] * 3
    pd.testing.assert_frame_equal(both[3:].drop(columns="anchor_id").reset_index(drop=True), shop.similar(one, n=3))
    pd.DataFrame({"product_id": [other, one]}).to_csv(tmp_path / "anchors.csv", index=False)
    for arguments in ([other, one], ["--products", str(tmp_path / "anchors.csv")]):
        printed = json.loads(CliRunner().invoke(main, ["similar", *arguments, "-n", "3", "--format", "json"]).stdout)
        assert [(*row.values(),)[:3] for row in printed] == list(both.iloc[:, :3].itertuples(index=False))


def test_concurrent_requests_are_scored_in_one_batch_and_only_once(shop, monkeypatch):
    expected = [shop.recommend(one, live=True)["product_id"].tolist() for one in shop.regulars]
    with Shop() as fresh:
        model, batches = fresh.service.published_model().model, []
        top = model.top
        monkeypatch.setattr(model, "top", lambda people, *rest: batches.append(len(people)) or top(people, *rest))

        async def all_at_once(**options):
            answers = await asyncio.gather(*(fresh.recommend_async(one, **options) for one in shop.regulars))
            return [[row.product_id for row in answer.items] for answer in answers]

        assert asyncio.run(all_at_once()) == expected and batches == []  # the stored lists are up to date
        assert asyncio.run(all_at_once(live=True)) == asyncio.run(all_at_once(live=True)) == expected
        assert batches == [len(shop.regulars)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"placements": {"home": {"list": "fr_you"}}}, "for_you"),
        ({"placements": {"home": {"list": "cart", "max_repeat": 1}}}, "did you mean max_repeats"),
        ({"placements": {"a b": {"list": "cart"}}}, "cannot name a placement"),
        ({"reasons": {"bought": "x"}}, "bought_with"),
        ({"reasons": {"similar": "like {name}"}}, "only {product}"),
    ],
)
def test_a_mistake_in_the_settings_is_named(values, message):
    with pytest.raises(SettingsError, match=message):
        Settings.checked(values, "cartgraph.toml")
