"""`nacf`: its network on blocks, its lessons, and what it learns."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils._pytree import tree_map_only

from cartgraph.core.data.graph import TRIPLE_COLUMNS, Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.errors import ModelError
from cartgraph.core.model import CandidateFilter, FitOptions
from cartgraph.core.sampling import Hop
from cartgraph.core.vocabulary import DAY
from cartgraph.models.nacf.aggregation import Layer, unit
from cartgraph.models.nacf.batch_sampler import BatchSampler
from cartgraph.models.nacf.history_similarity import SHARPNESS
from cartgraph.models.nacf.model import Nacf
from cartgraph.models.nacf.network import Network
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.nacf.trainer import Trainer
from cartgraph.models.nacf.training_batch import TrainingBatch
from cartgraph.models.sampling.blocks import NODE, PlainBlock, load_dgl
from cartgraph.models.sampling.memory import MemorySampler
from cartgraph.models.sampling.neighbourhood import Neighbourhood

SMALL = NacfSettings(dimension=16, epochs=8)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
needs_dgl = pytest.mark.skipif(load_dgl() is None, reason="DGL has no build for this Python")


def tribes(brand_of_p0="b0", later=(), names=False):
    """Two tribes, each keeping to its own brand. p20 and p21 never sold."""
    rng = np.random.default_rng(0)
    rows = [
        (f"c{c}", f"p{p}", event, int(rng.integers(40)) * DAY)
        for c in range(80)
        for p in rng.choice(np.arange(c % 2, 20, 2), 5, replace=False)
        for event in ("view", "purchase")
    ]
    events = pd.DataFrame([*rows, *later], columns=["customer_id", "product_id", "event", "time"])
    facts = [("Product", f"p{p}", "OF_BRAND", "Brand", f"b{p % 2}" if p else brand_of_p0) for p in range(22)]
    named = pd.DataFrame([(f"p{p}", f"shade{p % 3} size{p % 5}") for p in range(22)], columns=["product_id", "name"])
    return Graph.from_frames(events, named if names else None, pd.DataFrame(facts, columns=TRIPLE_COLUMNS))


@pytest.fixture(scope="module")
def graph():
    return tribes()


@pytest.fixture(scope="module")
def model(graph):
    model = Nacf(SMALL)
    model.fit(graph, FitOptions())
    return model


def visitor(*events):
    return Histories.from_frame(pd.DataFrame(events, columns=["product_id", "event"]).assign(customer_id="v"))


def blocks_of(graph, seeds, settings=SMALL):
    return Neighbourhood(MemorySampler(graph), graph.nodes, seeds, settings.walk, 0).blocks(seeds)


def test_a_visitor_gets_their_tribes_products_and_the_unsold_one_of_its_brand(model):
    history = visitor(("p1", "purchase"), ("p3", "purchase"))
    ranked = model.top(history, 22, CandidateFilter(excluded=(history.pairs(),))).frame()["product_id"].tolist()
    assert set(ranked[:8]) == {f"p{p}" for p in range(5, 20, 2)}
    assert ranked.index("p21") < ranked.index("p20")


def test_a_purchase_draws_more_attention_than_a_view(model):
    attended = model.attention(visitor(("p1", "view"), ("p2", "purchase")), "p4")
    assert [edge[:2] for edge in attended] == [("p2", "purchase"), ("p1", "view")]
    assert sum(edge.weight for edge in attended) == pytest.approx(1)


def test_the_attention_is_learned(model):
    untrained = Network(tribes(), SMALL).reader.state_dict()
    moved = {name for name, learned in model.weights.items() if (untrained[name].numpy() != learned).any()}
    assert moved == {"attention.relation", "attention.recency", "attention.focus"}  # nobody here buys a thing twice


@pytest.mark.parametrize(("hops", "moves"), [(1, False), (2, True), (3, True)])
def test_a_changed_second_hop_edge_moves_a_score(graph, hops, moves):
    settings = SMALL.model_copy(update={"hops": hops})
    network = Network(graph, settings).eval()
    buyer = graph.events.person[graph.events.product == graph.products.find(["p0"])[0]][0]
    seeds = torch.tensor([graph.first_customer + buyer, graph.products.find(["p20"])[0]])
    before, after = (network(blocks_of(one, seeds, settings)).prod(0).sum() for one in (graph, tribes("b1")))
    assert (before != after) == moves


def lessons_of(graph, settings=SMALL, device="cpu"):
    batch_sampler = BatchSampler(graph, MemorySampler(graph, device), settings, torch.device(device))
    return [lesson for round in batch_sampler.epoch(0) for lesson in round]


@pytest.mark.parametrize("negatives", [1, 8, 2048])
@pytest.mark.parametrize("a_round", [32, 1000])
def test_a_target_is_never_its_own_neighbour_or_its_own_negative(graph, negatives, a_round, monkeypatch):
    monkeypatch.setattr("cartgraph.models.nacf.batch_sampler.CUSTOMERS_A_ROUND", {"cpu": a_round})
    pairs, taught = graph.histories.pairs(), set()
    for lesson in lessons_of(graph, SMALL.model_copy(update={"negatives": negatives})):
        block, width = lesson.blocks[-1], len(lesson.logq_correction)
        nodes, (source, person) = block.srcdata[NODE], block.edges()
        assert torch.equal(nodes[40 : block.num_dst_nodes()], lesson.products)
        shown, targets, touched = (
            set(zip((nodes[who] - graph.first_customer).tolist(), what.tolist(), strict=True))
            for who, what in (
                (person, nodes[source]),
                (lesson.person, lesson.products[lesson.place]),
                (lesson.touched // width, lesson.products[lesson.touched % width]),
            )
        )
        assert not shown & targets
        assert {who for who, _ in shown} == {who for who, _ in targets}
        assert touched == {pair for pair in shown | targets if pair[1] in lesson.products[:width]}
        taught |= shown | targets
    assert taught == set(zip(pairs.person.tolist(), pairs.product.tolist(), strict=True))


def test_the_loss_and_its_gradient_are_a_plain_sampled_softmaxs(graph):
    network, lesson = Network(graph, SMALL).eval(), lessons_of(graph, SMALL.model_copy(update={"negatives": 12}))[1]
    people, products = network(lesson.blocks).split([40, len(lesson.products)])
    logits = people @ products.T / SMALL.temperature + network.bias(lesson.products)
    wrong = logits[:, : len(lesson.logq_correction)] + lesson.logq_correction
    wrong = wrong.flatten().index_fill(0, lesson.touched, -torch.inf).view_as(wrong)
    rivals = torch.cat([logits[lesson.person, lesson.place, None], wrong[lesson.person]], dim=1)
    plain, ours = -rivals.log_softmax(1)[:, 0] @ lesson.weights, lesson.loss(network)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(one, [network.table, network.lean]) for one in (ours, plain)))


def test_unit_vectors_have_the_right_gradient():
    assert torch.autograd.gradcheck(unit, torch.randn(5, 4, dtype=torch.float64, requires_grad=True))


def test_likeness_in_padded_groups_equals_each_pairs_own(model, monkeypatch):
    monkeypatch.setattr("cartgraph.models.nacf.history_similarity.NUMBERS", {"cpu": 600})
    rng = np.random.default_rng(0)
    rows = [(f"v{who}", f"p{p}") for who in range(40) for p in rng.choice(20, rng.integers(13), replace=False)]
    events = pd.DataFrame(rows, columns=["customer_id", "product_id"])
    histories = Histories.from_frame(events, [f"v{who}" for who in range(40)]).reindex(model.products)
    asked = rng.integers(9, size=40)
    product = rng.integers(22, size=asked.sum())
    found, layer = torch.stack(model.history_similarity(histories, asked, product), 1), model.layer(histories)
    weights = model.reader.weights(layer, torch.from_numpy(model.vectors)).numpy()
    for ours, who, candidate in zip(found.numpy(), np.repeat(np.arange(40), asked), product, strict=True):
        own, theirs = (column[layer.destination.numpy() == who] for column in (layer.source.numpy(), weights))
        cosines, expected = model.vectors[own] @ model.vectors[candidate] * (own != candidate), [0] * 4
        if len(own):
            steered = np.log(theirs @ np.exp(SHARPNESS * cosines)) / SHARPNESS
            expected = [theirs @ cosines, cosines.mean(), steered, cosines.max()]
        np.testing.assert_allclose(ours, expected, atol=1e-5)


@needs_dgl
def test_our_blocks_are_dgls_and_our_aggregation_equals_its_message_passing(graph):
    dgl, network = load_dgl(), Network(graph, SMALL)
    network.attention.relation.data.normal_()
    block = blocks_of(graph, torch.arange(graph.nodes - 9, graph.nodes))[0]
    assert block.is_block
    vectors = torch.randn(block.num_src_nodes(), 16)

    relation, rarity = block.edata["relation"], network.rarity[block.srcdata[dgl.NID]][block.edges()[0]]
    logits = network.attention.relation[relation] + network.attention.rarity[relation] * rarity
    block.srcdata["h"], block.edata["a"] = vectors, dgl.nn.functional.edge_softmax(block, logits)
    block.update_all(dgl.function.u_mul_e("h", "a", "m"), dgl.function.sum("m", "v"))
    theirs = vectors[: block.num_dst_nodes()] + block.dstdata["v"] * block.in_degrees()[:, None].sqrt()
    torch.testing.assert_close(network.fold(block, vectors), theirs)

    sage = dgl.nn.SAGEConv(16, 16, "mean", bias=False)
    layer = Layer.of(block)
    ours = sage.fc_self(vectors[: block.num_dst_nodes()]) + sage.fc_neigh(layer.mix(vectors, layer.even()))
    torch.testing.assert_close(sage(block, vectors), ours)


@needs_dgl
def test_blocks_from_dgls_own_sampler_give_the_same_vectors_and_train_the_network(graph):
    dgl, everyone = load_dgl(), torch.arange(graph.nodes)
    seeds = torch.cat([everyone[-8:], everyone[: len(graph.products)]])
    blocks, frontier = [], seeds
    for hop in SMALL.walk:
        edges = MemorySampler(graph).draw(everyone, Hop(99, hop.events, hop.audiences, hop.facts), 0)
        whole = dgl.graph((edges.neighbour, edges.seed), num_nodes=graph.nodes)
        whole.edata.update(relation=edges.relation, times=edges.times, age=edges.age)
        blocks.insert(0, dgl.to_block(dgl.sampling.sample_neighbors(whole, frontier, hop.neighbours), frontier))
        frontier = blocks[0].srcdata[dgl.NID]
    network = Network(graph, SMALL).eval()
    torch.testing.assert_close(network(blocks), network(blocks_of(graph, seeds)))

    optimiser, losses = torch.optim.SGD(network.parameters(), 0.1), []
    for _ in range(10):
        vectors = network(blocks)
        loss = torch.nn.functional.cross_entropy(7 * vectors[:8] @ vectors[8:].T, torch.arange(8))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[-1] < 0.8 * losses[0]


def test_without_dgl_plain_blocks_train_the_same_model(graph, model, monkeypatch):
    monkeypatch.setattr("cartgraph.models.sampling.blocks.load_dgl", lambda: None)
    assert isinstance(blocks_of(graph, torch.tensor([0]))[0], PlainBlock)
    plain = Nacf(SMALL)
    plain.fit(graph, FitOptions())
    np.testing.assert_array_equal(plain.vectors, model.vectors)


def test_an_update_keeps_what_was_learned_though_every_row_has_moved(model):
    newer = Nacf(SMALL)
    newer.restore(model.state())
    newer.update(tribes(later=[("c0", "a first", "purchase", 41 * DAY)]), FitOptions())
    history = visitor(("p1", "purchase"), ("p3", "purchase"))
    ranked = newer.top(history, 8, CandidateFilter(excluded=(history.pairs(),))).frame()["product_id"]
    assert set(ranked) == {f"p{p}" for p in range(5, 20, 2)}
    rows = [one.learned["rows"]["table"].find(["Product:p7"])[0] for one in (model, newer)]
    before, after = (one.learned["weights"]["table"][row] for one, row in zip((model, newer), rows, strict=True))
    assert rows[0] != rows[1] and np.corrcoef(before, after)[0, 1] > 0.95


def test_a_model_that_cannot_fit_in_memory_names_its_setting(graph, monkeypatch):
    monkeypatch.setattr("cartgraph.core.runtime.memory.machine_mb", lambda: 1)
    with pytest.raises(ModelError, match=r"GB of memory.*lower dimension"):
        Nacf(SMALL).fit(graph, FitOptions())


def test_training_stops_early_when_validation_stalls(graph):
    model = Nacf(SMALL.model_copy(update={"epochs": 500}))
    model.fit(graph, FitOptions())
    assert 3 < model.epochs < 50


def test_a_step_reads_no_value_back_from_its_device(monkeypatch):
    """Tensors on the meta device have shapes alone, so whatever would make a GPU's caller wait fails there."""
    monkeypatch.setattr("cartgraph.models.sampling.blocks.load_dgl", lambda: None)
    graph = tribes(names=True)
    network, lesson = Network(graph, SMALL).to("meta"), lessons_of(graph)[0]
    moved = partial(tree_map_only, torch.Tensor, lambda tensor: tensor.to("meta"))
    blocks = [PlainBlock(**moved(vars(block))) for block in lesson.blocks]
    TrainingBatch(**moved(vars(lesson)) | {"blocks": blocks}).loss(network).backward()
    assert all(weight.grad.shape == weight.shape for weight in network.parameters())


@needs_gpu
def test_a_step_never_waits_for_the_gpu():
    graph = tribes(names=True)
    trainer = Trainer(Network(graph, SMALL).cuda(), 0)
    lessons, before = lessons_of(graph, device="cuda"), trainer.network.table.clone()
    torch.cuda.set_sync_debug_mode("error")
    try:
        for lesson in lessons:
            trainer.step(lesson, 0.01)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(trainer.network.table, before)


@needs_gpu
def test_a_gpu_describes_products_by_their_words_as_the_cpu_does():
    graph = tribes(names=True)
    network, nodes = Network(graph, SMALL).eval(), torch.arange(graph.nodes).flip(0)
    expected = network.describe(nodes, [])
    torch.testing.assert_close(network.cuda().describe(nodes.cuda(), []).cpu(), expected)


@needs_gpu
def test_a_model_trained_on_a_gpu_learns_and_scores_alike_on_the_cpu(graph):
    model, copy = Nacf(SMALL), Nacf(SMALL)
    model.fit(graph, FitOptions(device="cuda"))
    test_a_visitor_gets_their_tribes_products_and_the_unsold_one_of_its_brand(model)
    copy.restore(model.state())
    assert model.scores(graph.histories).is_cuda
    torch.testing.assert_close(model.scores(graph.histories).cpu(), copy.scores(graph.histories), atol=1e-3, rtol=1e-3)
