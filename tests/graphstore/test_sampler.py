"""Both samplers, against the tables that were loaded."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import chisquare

from cartgraph import Shop
from cartgraph.core.data.id_index import Pairs
from cartgraph.core.sampling import Hop
from cartgraph.core.vocabulary import DAY
from cartgraph.graphstore.graph_reader import read_graph, read_histories
from cartgraph.graphstore.sampler import CypherSampler
from cartgraph.models.sampling.cache import CachedSampler
from cartgraph.models.sampling.memory import MemorySampler
from cartgraph.models.sampling.neighbourhood import Neighbourhood

START = pd.Timestamp("2024-01-01", tz="UTC")
TYPES = {"view": "VIEWED", "cart": "CARTED", "purchase": "BOUGHT"}
ALL = Hop(1000)


def day(number):
    return START.value // 10**6 + number * DAY


def make_events():
    rng = np.random.default_rng(0)
    rows = {
        (f"c{rng.integers(12)}", f"p{rng.integers(15)}", str(rng.choice(list(TYPES))), int(rng.integers(30)))
        for _ in range(300)
    }
    rows |= {("returner", "p0", "purchase", 3), ("returner", "p0", "refund", 20), ("returner", "p1", "view", 1)}
    return pd.DataFrame(sorted(rows), columns=["customer_id", "product_id", "event", "day"])


EVENTS = make_events()
FACTS = {(f"Product:p{n}", "OF_BRAND", f"Brand:b{n % 2}") for n in range(15)} | {
    ("Product:p1", "3D_MODEL", "Entity:cube"),
    ("Product:p1", "ALSO_BOUGHT", "Product:p2"),
}


@pytest.fixture(scope="module")
def store(wipe, shared, tmp_path_factory):
    """A shop with results, a derived edge and someone else's node, none of which is ever a neighbour."""
    wipe()
    shop = Shop(tmp_path_factory.mktemp("sampled"), driver=shared.store.driver)
    shop.load_events(EVENTS.assign(time=START + pd.to_timedelta(EVENTS["day"], "D")).drop(columns="day"))
    triples = [(f"p{n}", "brand", f"b{n % 2}") for n in range(15)]
    triples += [("p1", "3d model", "cube"), ("p1", "also_bought", "p2")]
    shop.load_triples(pd.DataFrame(triples, columns=["subject", "predicate", "object"]))
    shop.store.write(
        """MATCH (c:Customer {id: 'c0'}), (a:Product {id: 'p3'}), (b:Product {id: 'p4'})
        CREATE (c)-[:RECOMMENDED]->(a), (a)-[:SIMILAR_TO]->(b), (a)-[:ALSO_BOUGHT {derived: true}]->(b),
          (a)-[:OF_BRAND]->(:Supplier {id: 'b0'})"""
    )
    return shop.store


@pytest.fixture(scope="module")
def graph(store):
    return read_graph(store)


@pytest.fixture(params=["cypher", "memory"])
def sampler(request, store):
    return MemorySampler if request.param == "memory" else lambda graph: CypherSampler(store, graph)


def names(graph):
    return [*(f"Product:{id}" for id in graph.products), *graph.entities, *(f"Customer:{id}" for id in graph.customers)]


def drawn(graph, sampler, hop, seed=0, nodes=None):
    """(node, type, walked backwards, neighbour, count, age) for each edge."""
    nodes = torch.arange(graph.nodes) if nodes is None else nodes
    name, edges = names(graph), sampler.draw(nodes, hop, seed)
    return [
        (name[nodes[asked]], graph.relations[relation // 2], bool(relation % 2), name[other], times, round(age))
        for asked, other, relation, times, age in zip(*(column.tolist() for column in edges), strict=True)
    ]


def expected(cut=99, hidden=()):
    events = EVENTS[(EVENTS["day"] < cut) & ~pd.MultiIndex.from_frame(EVENTS.iloc[:, :2]).isin(list(hidden))]
    refunded = (events["event"] == "refund").any()
    events = events[events["event"] != "refund"]
    now = events["day"].max()
    if refunded:
        events = events[(events["customer_id"] != "returner") | (events["event"] != "purchase")]
    forwards = [(*fact, 1, 0) for fact in FACTS] + [
        (f"Customer:{customer}", TYPES[event], f"Product:{product}", len(days), now - days.max())
        for (customer, product, event), days in events.groupby(["customer_id", "product_id", "event"])["day"]
    ]
    return {(a, type, False, b, *rest) for a, type, b, *rest in forwards} | {
        (b, type, True, a, *rest) for a, type, b, *rest in forwards
    }


def test_with_room_for_all_every_fact_is_drawn_both_ways_and_nothing_else(graph, sampler):
    assert Counter(drawn(graph, sampler(graph), ALL)) == Counter(expected())


@pytest.mark.parametrize("late", [39, 9000])
def test_a_misdated_event_has_age_0_and_makes_no_other_older(store, sampler, late):
    misdated = "MATCH (c:Customer {id: 'returner'}), (p:Product {id: 'p2'}) "
    store.write(misdated + "CREATE (c)-[:CARTED {count: 1, times: [$time]}]->(p)", time=day(late))
    try:
        graph = read_graph(store)
        edges = set(drawn(graph, sampler(graph), ALL))
    finally:
        store.write(misdated + "MATCH (c)-[r:CARTED]->(p) DELETE r")
    assert edges >= expected()
    assert {edge[-1] for edge in edges - expected()} == {0}


def test_a_node_gets_k_distinct_real_edges_or_all_that_it_has(graph, sampler):
    edges = drawn(graph, sampler(graph), Hop(5))
    assert len(set(edges)) == len(edges)
    assert set(edges) <= expected()
    degrees = Counter(edge[0] for edge in expected())
    assert Counter(edge[0] for edge in edges) == {node: min(degree, 5) for node, degree in degrees.items()}


@pytest.mark.parametrize("cut", [10, 25], ids=["before the refund", "after it"])
def test_a_cut_and_held_out_pairs_hide_their_events_in_both_directions(graph, sampler, cut):
    hidden = [tuple(pair) for pair in EVENTS.iloc[:200:7, :2].to_numpy()]
    past = graph.before(day(cut)).without(Pairs.from_ids(*zip(*hidden, strict=True)))
    assert set(drawn(past, sampler(past), ALL)) == expected(cut, hidden)
    # They are hidden before the draw, so they take no places.
    degrees = Counter(edge[0] for edge in expected(cut, hidden))
    assert len(drawn(past, sampler(past), Hop(3))) == sum(min(degree, 3) for degree in degrees.values())


def test_every_edge_is_equally_likely(graph, sampler):
    node, draw = torch.from_numpy(graph.products.find(["p5"])), sampler(graph)
    counts = Counter(edge for seed in range(200) for edge in drawn(graph, draw, Hop(4), seed, node))
    assert set(counts) == {edge for edge in expected() if edge[0] == "Product:p5"}
    assert len(counts) > 12
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_a_seed_gives_the_same_draw_from_either_sampler_and_another_seed_another(graph, store):
    cypher, memory = CypherSampler(store, graph), MemorySampler(graph)
    assert drawn(graph, cypher, Hop(3), 7) == drawn(graph, memory, Hop(3), 7) != drawn(graph, memory, Hop(3), 8)


def test_a_hop_walks_only_what_its_flags_allow(graph, sampler):
    def kinds(hop):
        return {(type in TYPES.values(), backwards) for _, type, backwards, *_ in drawn(graph, sampler(graph), hop)}

    assert kinds(Hop(9, audiences=False, facts=False)) == {(True, False)}
    assert kinds(Hop(9, events=False, facts=False)) == {(True, True)}
    assert kinds(Hop(9, events=False, audiences=False)) == {(False, False), (False, True)}


def test_three_hops_draw_for_each_node_once_and_give_blocks_of_real_edges(graph, sampler):
    inner, asked = sampler(graph), []

    class Counting:
        def draw(self, nodes, hop, seed):
            asked.extend(nodes.tolist())
            return inner.draw(nodes, hop, seed)

    seeds, name = graph.first_customer + torch.tensor([3, 1]), names(graph)
    blocks = Neighbourhood(Counting(), graph.nodes, seeds, [Hop(2)] * 3, 0).blocks(seeds)
    assert len(asked) == len(set(asked)) > 2
    real = {edge[:4] for edge in expected()}
    for block in reversed(blocks):
        nodes, (source, destination) = block.srcdata["_ID"], block.edges()
        assert nodes[: block.num_dst_nodes()].tolist() == seeds.tolist()
        assert destination.bincount().max() == 2
        for a, relation, b in zip(nodes[destination], block.edata["relation"].tolist(), nodes[source], strict=True):
            assert (name[a], graph.relations[relation // 2], bool(relation % 2), name[b]) in real
        seeds = nodes


def test_batches_cut_together_equal_those_cut_alone(graph):
    seeds, batch = graph.first_customer + torch.tensor([3, 1, 1, 0, 2]), torch.tensor([0, 0, 2, 2, 2])
    around = Neighbourhood(MemorySampler(graph), graph.nodes, seeds, [Hop(2)] * 2, 0)
    for number, together in enumerate(around.batches(seeds, batch, 3)):
        for ours, alone in zip(together, around.blocks(seeds[batch == number]), strict=True):
            torch.testing.assert_close(*((one.srcdata["_ID"], one.edges(), dict(one.edata)) for one in (ours, alone)))


def test_remembering_changes_no_draw_and_asks_again_only_for_nodes_with_k_edges(graph, store):
    inner, asked = CypherSampler(store, graph), []

    class Counting:
        def draw(self, nodes, hop, seed):
            asked.append(set(nodes.tolist()))
            return inner.draw(nodes, hop, seed)

    remembering, everyone = CachedSampler(Counting(), graph.nodes), torch.arange(graph.nodes).flip(0)
    for seed, nodes in enumerate([everyone[::2], everyone, everyone]):
        drawn = inner.draw(nodes, Hop(3), seed)
        torch.testing.assert_close(remembering.draw(nodes, Hop(3), seed), drawn)
    assert asked[-1] == set(everyone[drawn.seed.bincount(minlength=graph.nodes) == 3].tolist()) != set()


def test_histories_come_in_the_order_asked_without_refunded_purchases(store):
    histories = read_histories(store, ["returner", "stranger", "c1"])
    assert np.diff(histories.starts).tolist() == [1, 0, (EVENTS["customer_id"] == "c1").sum()]
    assert (histories.products[histories.events.product[0]], histories.events.time[0]) == ("p1", day(1))
