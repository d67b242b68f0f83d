"""Products' lists, charts and reasons, on shops small enough to work out by hand."""

from functools import partial

import pandas as pd
import pytest

from cartgraph.core.data.graph import Graph
from cartgraph.core.settings.publish import PublishSettings
from cartgraph.lists.edge_tables import customer_table, customers_to_publish, product_and_top_list_tables
from cartgraph.lists.product_index import ProductIndex
from cartgraph.lists.reasons import reason_for
from tests.lists.shops import ORDERS, PRODUCTS, events, fitted, graph_of


def indexed(*frames, **options):
    graph = graph_of(*frames, **options)
    return graph, ProductIndex.build(graph, fitted("popular", graph), 12)


def targets(index, source, product):
    links, _ = index.published[source].of(index.products.find([product]))
    return list(index.products[links.target])


def reason(index, product, *frames):
    return reason_for(graph_of(*frames).histories, product, index)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    _, index = indexed(events(ORDERS), events({"ivy": "cup seed", "jon": "pot bag"}, "view"))
    index.save(folder := tmp_path_factory.mktemp("index"))
    return ProductIndex.load(folder)


def test_the_best_seller_is_not_every_products_first_partner(index):
    # The bag is in as many of the teapot's orders as the tea is, and in all of the hoe's.
    assert targets(index, "bought_with", "pot")[0] == "tea"
    assert targets(index, "bought_with", "hoe")[0] == "seed"


def test_a_never_sold_product_has_alternatives_by_its_attributes_and_name(index):
    assert set(targets(index, "similar", "pot3")[:2]) == {"pot", "pot2"}
    assert "pot3" not in targets(index, "similar", "pot3")


@pytest.mark.parametrize(
    ("product", "history", "expected"),
    [
        ("pot", [events({"me": "pot"}), events({"me": "pot"}, "view", day=5)], "you bought this before"),
        ("pot", [events({"me": "pot"}, "cart")], "you put this in your cart"),
        ("tea", [events({"me": "pot cup"})], "often bought with Red Teapot, which you bought"),
        ("seed", [events({"me": "hoe"}, "view")], "bought with Steel Hoe, which you viewed"),
        ("seed", [events({"me": "cup"}, "cart")], "viewed with Plain Cup, which you put in your cart"),
        ("pot3", [events({"me": "pot2"})], "similar to Blue Teapot, which you bought"),
        ("hoe", [events({"me": "cup"})], "bought by other customers"),
        ("pot3", [events({"me": "seed"})], "in the catalogue"),
        ("newer", [events({"me": "seed"})], "in the catalogue"),
    ],
)
def test_a_reason_is_the_most_telling_true_thing(index, product, history, expected):
    assert reason(index, product, *history) == expected


def test_the_rarest_shared_attribute_is_the_reason_when_no_list_links_the_two():
    graph = graph_of(events({"ann": "bag"}))
    index = ProductIndex.build(graph, fitted("popular", graph), 1)
    # Red and Blue are each other's one alternative, and the Green Teapot's is whichever comes first.
    other = ({"pot", "pot2"} - set(targets(index, "similar", "pot3"))).pop()
    name = PRODUCTS.set_index("product_id")["name"][other]
    assert reason(index, "pot3", events({"me": other})) == f"in Teapots, like {name}, which you bought"


def test_trending_follows_the_last_weeks_and_best_sellers_all_time():
    views = dict.fromkeys("stuvw", "cup") | {"z": "hoe"}
    _, index = indexed(events(ORDERS), events({"x": "cup", "y": "cup"}, day=31), events(views, "view", 31))
    assert list(index.top_lists["trending"].products) == ["cup", "hoe"]
    assert list(index.top_lists["best_seller"].products[:2]) == ["bag", "pot"]
    assert index.top_lists["best_seller"].scores[:2].tolist() == [6, 5]


def test_one_view_with_a_mistyped_year_leaves_trending_as_it_was():
    _, clean = indexed(events(ORDERS))
    _, index = indexed(events(ORDERS), events({"z": "bag"}, "view", day=3650))
    assert list(index.top_lists["trending"].products) == list(clean.top_lists["trending"].products)
    assert len(index.top_lists["trending"].products) > 3


def edge_tables(graph, model, index, settings):
    return {
        "Customer": customer_table(graph, model, index, settings),
        **product_and_top_list_tables(graph, index, settings),
    }


def test_no_published_list_holds_an_unavailable_product():
    graph, index = indexed(events(ORDERS), products=PRODUCTS.assign(available=PRODUCTS["product_id"] != "tea"))
    tables = edge_tables(graph, fitted("popular", graph), index, PublishSettings())
    assert all(len(table) and "tea" not in set(table["product"]) for table in tables.values())


def test_lists_ranked_in_many_batches_at_once_are_those_of_one_batch(monkeypatch):
    graph = graph_of(events(ORDERS))
    model = fitted("item-knn", graph)
    table = partial(customer_table, graph, model, ProductIndex.build(graph, model, 4), PublishSettings())
    whole = table()
    monkeypatch.setattr("cartgraph.lists.recommendations.ROWS_A_BATCH", 1)
    assert whole["owner"].nunique() > 2
    assert table().equals(whole)


def test_only_the_latest_one_click_visitors_and_no_guests_are_worth_storing():
    clicks = [events({"old": "pot"}, "view", 1), events({"new": "pot"}, "view", 2), events({"old": "pot"}, "view", 0)]
    others = [events({"two": "pot tea"}, "view", 0), events({"carter": "pot"}, "cart", 0)]
    log = pd.concat([*clicks, *others, events({"guest": "pot"})])
    graph = graph_of(log.assign(guest=log["customer_id"] == "guest"))
    model = fitted("popular", graph)
    assert set(customers_to_publish(graph, model.products, PublishSettings(one_click_lists=1))) == {
        "new",
        "two",
        "carter",
    }
    assert set(customers_to_publish(graph, model.products, PublishSettings(browser_lists=0))) == {
        "new",
        "old",
        "carter",
    }


@pytest.mark.parametrize(("event", "chart"), [("purchase", "BEST_SELLER"), ("view", "TRENDING")])
def test_a_bare_log_with_no_times_sessions_or_catalogue_has_lists_and_a_chart(event, chart):
    graph = Graph.from_frames(pd.DataFrame({"customer_id": list("aab"), "product_id": list("xyy"), "event": event}))
    model = fitted("item-knn", graph)
    tables = edge_tables(graph, model, ProductIndex.build(graph, model, 12), PublishSettings())
    assert tables["Cartgraph"][["type", "product"]].to_numpy().tolist() == [[chart, "y"], [chart, "x"]]
    assert tables["Customer"]["owner"].tolist() == list("aabb")
    assert tables["Category"].empty


def test_a_partial_rebuild_ranks_stale_products_again_and_keeps_the_others_lists():
    _, before = indexed(events(ORDERS))
    products = PRODUCTS.assign(available=PRODUCTS["product_id"] != "tea")
    graph = graph_of(events(ORDERS), events({"kim": "hoe awl", "lee": "pot2 awl"}), products=products)
    after = ProductIndex.build(graph, fitted("popular", graph), 12, None, before, graph.products.values == "hoe")
    assert "awl" in targets(after, "bought_with", "hoe")
    assert targets(after, "bought_with", "pot2") == targets(before, "bought_with", "pot2") == ["bag"]
    assert "tea" in targets(before, "bought_with", "pot") and "tea" not in targets(after, "bought_with", "pot")
