"""Neighbourhoods for other tools, on hubs too, and the sample that NACF draws."""

import pytest
import torch

from cartgraph.core.errors import InputError
from cartgraph.graphstore.exploring import traversal
from cartgraph.graphstore.graph_reader import read_graph
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.sampling.memory import MemorySampler
from cartgraph.shop.exploring.neighbourhood import read_neighbourhood
from cartgraph.web.browser import nacf_sample
from tests.lists.shops import tea_shop

FACTS = ["bought", "of_brand"]


@pytest.fixture(scope="module")
def shop(module_shop):
    tea_shop(module_shop)
    return module_shop


def test_a_neighbourhood_is_a_networkx_graph(shop):
    graph = shop.neighbourhood("gus", relations=FACTS)
    others = {(f"Customer:{who}", "Product:bag", "BOUGHT") for who in ("ann", "bob", "dan", "eve", "fay", "gus")}
    assert set(graph.edges) == others | {
        ("Customer:gus", "Product:pot2", "BOUGHT"),
        ("Product:pot2", "Brand:Acme", "OF_BRAND"),
        ("Product:bag", "Brand:Sack", "OF_BRAND"),
    }
    assert graph.nodes["Product:bag"] == {
        "kind": "Product", "shop_id": "bag", "label": "Paper Bag", "name": "Paper Bag", "price": 1, "available": True,
    }  # fmt: skip
    assert graph.edges["Customer:gus", "Product:bag", "BOUGHT"]["last"] == "2025-03-02T00:00:00Z"
    assert graph.graph == {"sampled": {}, "full": False}


def test_it_holds_the_published_list_and_stops_at_the_most_nodes(shop):
    graph = shop.neighbourhood("ann", hops=1, neighbours=3, relations="RECOMMENDED")
    ranked = sorted(graph.edges(data="rank"), key=lambda edge: edge[2])
    assert [graph.nodes[end]["shop_id"] for _, end, _ in ranked] == shop.recommend("ann", n=3)["product_id"].tolist()
    small = shop.neighbourhood("ann", most=5)
    assert (len(small), small.graph["full"]) == (5, True)


def test_it_is_a_py2neo_subgraph_too(shop):
    found = shop.subgraph("Leaf", "brand", hops=1)
    assert (found.labels(), found.types()) == ({"Brand", "Product"}, {"OF_BRAND"})
    assert {edge.start_node["name"] for edge in found.relationships} == {"Assam Tea", "Poppy Seeds"}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [({"id": "zed"}, "no customer 'zed'"), ({"id": "ann", "kind": "shopper"}, "no kind"), ({"id": []}, "no node")],
)
def test_a_mistake_is_named(shop, arguments, named):
    with pytest.raises(InputError, match=named):
        shop.neighbourhood(**arguments)


def test_the_sample_is_the_one_that_training_draws_and_the_graph_is_read_once(shop, monkeypatch):
    (shop.home / "cartgraph.toml").write_text("[models.nacf]\nneighbours = 2\nhops = 1")
    del shop.settings
    reads = []
    monkeypatch.setattr(nacf_sample, "read_graph", lambda store: reads.append(store) or read_graph(store))
    graph, [hop] = read_graph(shop.store), NacfSettings(neighbours=2, hops=1).walk
    ann = torch.tensor(graph.first_customer + graph.customers.find(["ann"]))
    draws, viewer = set(), nacf_sample.SampleViewer(shop)
    for seed in range(6):
        expected = {
            f"Product:{id}" for id in graph.products[MemorySampler(graph).draw(ann, hop, seed).neighbour.numpy()]
        }
        assert {edge.target for edge in viewer.sample("ann", "customer", seed, 50).picture.edges} == expected
        draws.add(frozenset(expected))
    assert len(draws) > 1
    assert len(reads) == 1
    assert [viewer.sample(id, "customer", 0, 50).complete for id in ("ann", "cat")] == [
        False,
        True,
    ]  # 3 products, and 2


def test_a_hub_shows_a_sample_of_every_relation_and_costs_no_more_as_it_grows(shop, monkeypatch):
    def hits(plan):
        assert "Scan" not in plan["operatorType"]
        return plan["dbHits"] + sum(map(hits, plan.get("children", [])))

    def profiled(cypher, **parameters):
        records, summary, _ = shop.store.driver.execute_query(f"CYPHER replan=force PROFILE {cypher}", parameters)
        costs[-1] += hits(summary.profile) if "$ids" in cypher else 0
        return records

    costs = []
    monkeypatch.setattr(traversal, "SCAN_LIMIT", 50)
    monkeypatch.setattr(shop.store, "read", profiled)
    for first, last in ((1, 200), (201, 4000)):
        shop.store.write(
            """MATCH (p:Product {id: 'cup'}) UNWIND range($first, $last) AS i
            CREATE (:Customer {id: 'fan' + i})-[:VIEWED {count: 1, times: [0]}]->(p)""",
            first=first,
            last=last,
        )
        costs.append(0)
        found = read_neighbourhood(shop, "cup", "product", hops=1, neighbours=5, relations=[*FACTS, "viewed"])
        assert found.sampled == {"Product:cup": last + 2}
        assert sorted(edge.relation for edge in found.edges) == ["BOUGHT", "OF_BRAND", "VIEWED", "VIEWED", "VIEWED"]
    assert 0 < costs[1] < 1.2 * costs[0]
