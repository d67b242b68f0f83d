"""`nacf-paper` against a slow, literal transcription of the paper's equations."""

import pandas as pd
import pytest
import torch

from cartgraph.core.data.graph import TRIPLE_COLUMNS, Graph
from cartgraph.core.model import FitOptions
from cartgraph.core.sampling import Hop
from cartgraph.models.nacf.paper import NacfPaper, PaperNetwork, PaperSettings, resample_to_k
from cartgraph.models.sampling.memory import MemorySampler
from cartgraph.models.sampling.neighbourhood import Neighbourhood

K = 3


@pytest.fixture(scope="module")
def graph():
    events = pd.DataFrame({"customer_id": list("aaaabbbcd"), "product_id": list("wxyzxyvzv")})
    facts = [
        ("Product", product, predicate, "Entity", thing) for product, predicate, thing in ["wR1", "xR1", "xS2", "zS2"]
    ]
    facts += [("Customer", "c", "IN_SEGMENT", "Segment", "young")]
    return Graph.from_frames(events, triples=pd.DataFrame(facts, columns=TRIPLE_COLUMNS))


def neighbour_sets(graph, hop, seed=0):
    """S(e) for each node, as (relation, neighbour)."""
    edges = resample_to_k(MemorySampler(graph).draw(torch.arange(graph.nodes), hop, seed), K)
    return [
        list(zip(edges.relation[edges.seed == e] // 2, edges.neighbour[edges.seed == e], strict=True))
        for e in range(graph.nodes)
    ]


def literal(network, sets, hops, u, i):
    """y(u, i) before the sigmoid, with the terms that the model leaves out set to arbitrary values."""
    generator = torch.Generator().manual_seed(1)
    E, R = network.entities.data, network.relations.data
    w1, w2 = (
        torch.cat([torch.randn(E.shape[1], generator=generator), half.data[0]]) for half in (network.w1, network.w2)
    )
    b1, b2 = 0.7, -1.3

    def e(j, h):  # eq. 3
        if h == 0:
            return E[j]
        neighbours = [e(k, h - 1) for _, k in sets[j]]
        w_ur = torch.stack([w1 @ torch.cat([E[u], R[r]]) + b1 for r, _ in sets[j]]).softmax(0)  # eq. 4
        w_ik = torch.stack([w2 @ torch.cat([E[i], e_k]) + b2 for e_k in neighbours]).softmax(0)  # eq. 5
        W = {"mean": [1 / K] * K, "rel": w_ur, "item": w_ik, "att": w_ur * w_ik}[network.attention]  # eq. 6
        V = sum(W_k * e_k for W_k, e_k in zip(W, neighbours, strict=True))  # eq. 7
        return (V + e(j, h - 1)) / 2  # eq. 8

    return e(u, hops) @ E[i]


@pytest.mark.parametrize("hops", [1, 2, 3])
@pytest.mark.parametrize("attention", ["mean", "rel", "item", "att"])
def test_the_forward_pass_equals_the_equations_for_every_customer_and_candidate(graph, attention, hops):
    settings = PaperSettings(attention=attention, dimension=5)
    network = PaperNetwork(graph.nodes, len(graph.relations), settings, torch.Generator().manual_seed(0))
    for weight in network.parameters():
        weight.data *= 3  # far enough from zero for the attention to be uneven
    users = torch.arange(graph.first_customer, graph.nodes)
    around = Neighbourhood(MemorySampler(graph), graph.nodes, users, [Hop(K)] * hops, 0)
    ours = network(around.blocks(users, lambda _, edges, depth: resample_to_k(edges, K))) @ network.entities[:2].T

    sets = neighbour_sets(graph, Hop(K))
    theirs = torch.tensor([[literal(network, sets, hops, u, i) for i in range(2)] for u in users])
    torch.testing.assert_close(ours.data, theirs)


@pytest.mark.parametrize("hops", [1, 2])
def test_a_fitted_model_scores_by_the_same_equations(graph, hops):
    small = graph.without(graph.histories.where((graph.events.person == 0) & (graph.events.product == 4)).pairs())
    model = NacfPaper(PaperSettings(neighbours=K, hops=hops, epochs=2, dimension=5, rate=0.1))
    model.fit(small, FitOptions())
    model.network.entities.data = torch.from_numpy(model.levels[0])
    sets = neighbour_sets(small, Hop(K))
    theirs = [
        [literal(model.network, sets, hops, u, i) for i in range(5)] for u in range(small.first_customer, small.nodes)
    ]
    torch.testing.assert_close(model.scores(small.histories), torch.tensor(theirs))


def test_a_small_neighbour_set_is_padded_with_its_own_members_and_a_large_one_is_cut(graph):
    whole = MemorySampler(graph).draw(torch.arange(graph.nodes), Hop(99), 0)
    for node, members in enumerate(neighbour_sets(graph, Hop(99))):
        real, got = set(whole.neighbour[whole.seed == node].tolist()), {int(k) for _, k in members}
        assert len(members) == K
        assert got <= real
        assert len(got) == min(len(real), K)
