"""`nacf`: its network on blocks, its training batches, and what it learns."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils._pytree import tree_map_only

from cartgraph.core.data.graph import TRIPLE_COLUMNS, Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Pairs
from cartgraph.core.errors import ModelError
from cartgraph.core.model import CandidateFilter, FitOptions
from cartgraph.core.sampling import Hop
from cartgraph.core.vocabulary import DAY
from cartgraph.models.nacf.aggregation import Layer
from cartgraph.models.nacf.batch_sampler import BatchSampler
from cartgraph.models.nacf.model import Nacf, is_sequential
from cartgraph.models.nacf.network import Network
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.nacf.trainer import Trainer
from cartgraph.models.nacf.training_batch import TrainingBatch
from cartgraph.models.sampling.blocks import NODE, PlainBlock, load_dgl
from cartgraph.models.sampling.memory import MemorySampler
from cartgraph.models.sampling.neighbourhood import Neighbourhood

SMALL = NacfSettings(dimension=16, epochs=8, objective="set")
NEXT = SMALL.model_copy(update={"objective": "next"})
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
    untrained = Network(tribes(), SMALL).encoder.state_dict()
    moved = {name for name, learned in model.encoder_weights.items() if (untrained[name].numpy() != learned).any()}
    assert moved == untrained.keys() - {"attention.repeats"}  # nobody here buys a thing twice


@pytest.mark.parametrize(("hops", "moves"), [(1, False), (2, True), (3, True)])
def test_a_changed_second_hop_edge_moves_a_score(graph, hops, moves):
    settings = SMALL.model_copy(update={"hops": hops})
    network = Network(graph, settings).eval()
    buyer = graph.events.person[graph.events.product == graph.products.find(["p0"])[0]][0]
    seeds = torch.tensor([graph.first_customer + buyer, graph.products.find(["p20"])[0]])
    before, after = (torch.mul(*network(blocks_of(one, seeds, settings), 1)).sum() for one in (graph, tribes("b1")))
    assert (before != after) == moves


def batches_of(graph, settings=SMALL, device="cpu"):
    sampler = BatchSampler(graph, MemorySampler(graph, device), settings, torch.device(device))
    return [batch for round in sampler.epoch(0) for batch in round]


def examples_of(batch, graph):
    """Each example's customer, context, targets and masked negatives, as rows of the graph."""
    block, width = batch.blocks[-1], len(batch.logq_correction)
    nodes, (source, example) = block.srcdata[NODE], block.edges()
    count = block.num_dst_nodes() - len(batch.products)
    assert torch.equal(nodes[count : block.num_dst_nodes()], batch.products)
    parts = (
        (example, nodes[source]),
        (batch.target_example, batch.products[batch.target_column]),
        (batch.masked_cells // width, batch.products[batch.masked_cells % width]),
    )
    for row in range(count):
        yield int(nodes[row]) - graph.first_customer, *(set(what[who == row].tolist()) for who, what in parts)


@pytest.mark.parametrize("objective", ["set", "next"])
@pytest.mark.parametrize("negatives", [1, 8, 2048])
@pytest.mark.parametrize("per_round", [32, 1000])
def test_a_target_is_never_in_its_own_context_or_negatives(graph, objective, negatives, per_round, monkeypatch):
    monkeypatch.setattr("cartgraph.models.nacf.batch_sampler.EXAMPLES_PER_ROUND", {"cpu": per_round})
    monkeypatch.setattr("cartgraph.models.nacf.batch_sampler.BATCH_SIZES", {objective: (32, 32)})
    pairs, used = graph.histories.pairs(), set()
    for batch in batches_of(graph, SMALL.model_copy(update={"negatives": negatives, "objective": objective})):
        drawn = set(batch.products[: len(batch.logq_correction)].tolist())
        for customer, context, targets, masked in examples_of(batch, graph):
            assert context and targets and not context & targets
            assert masked == (context | targets) & drawn
            used |= {(customer, product) for product in context | targets}
    assert used == set(zip(pairs.person.tolist(), pairs.product.tolist(), strict=True))


def routes():
    """Everyone views five neighbouring products of a ring of 12, always in the same direction."""
    rows = [
        (f"c{c}", f"p{(c + step) % 12:02}", "view", c * 10**6 + step * 60_000) for c in range(240) for step in range(5)
    ]
    return Graph.from_frames(pd.DataFrame(rows, columns=["customer_id", "product_id", "event", "time"]))


def test_each_prefix_of_a_history_predicts_the_product_that_follows_it():
    graph, found = routes(), []
    for batch in batches_of(graph, NEXT):
        for customer, context, [target], _ in examples_of(batch, graph):
            history = graph.events.product[graph.events.person == customer].tolist()
            assert history[history.index(target) - 1] in context <= set(history[: history.index(target)])
            found.append((customer, target))
    assert len(set(found)) == len(found) == 240 * 4


def test_it_finds_that_a_log_has_an_order_and_learns_its_direction():
    model = Nacf(NacfSettings(dimension=16, epochs=20, rate=0.03))
    model.fit(routes(), FitOptions())
    assert model.objective == "next"
    for viewed, following in ((["p03", "p04"], "p05"), (["p08", "p03", "p04", "p09"], "p10")):
        events = pd.DataFrame({"customer_id": "v", "product_id": viewed, "event": "view"})
        history = Histories.from_frame(events.assign(time=events.index * 60_000))
        assert model.top(history, 1, CandidateFilter(excluded=(history.pairs(),))).frame().product_id[0] == following


def test_the_lines_of_a_basket_have_no_order():
    log = pd.DataFrame({"customer_id": "a", "product_id": list("wxyz"), "time": [0, 0, 0, DAY]})
    assert not is_sequential(Graph.from_frames(log))
    assert is_sequential(Graph.from_frames(log.assign(time=[0, 1, 2, 2])))


def test_an_edges_position_counts_the_later_moments_of_its_own_history():
    age, destination = torch.tensor([3.0, 0.5, 3.0, 9.0, 2.0, 1.0]), torch.tensor([0, 0, 0, 0, 2, 2])
    layer = Layer(destination, destination, destination, age, age, starts=torch.tensor([0, 4, 4]))
    assert layer.position.tolist() == [1, 0, 1, 2, 1, 0]


def test_the_loss_and_its_gradient_are_a_plain_sampled_softmaxs(graph):
    network, batch = Network(graph, SMALL).eval(), batches_of(graph, SMALL.model_copy(update={"negatives": 12}))[1]
    people, products = network(batch.blocks, len(batch.products))
    logits = people @ products.T / SMALL.temperature + network.bias(batch.products)
    wrong = logits[:, : len(batch.logq_correction)] + batch.logq_correction
    wrong = wrong.flatten().index_fill(0, batch.masked_cells, -torch.inf).view_as(wrong)
    rivals = torch.cat([logits[batch.target_example, batch.target_column, None], wrong[batch.target_example]], dim=1)
    plain, ours = -rivals.log_softmax(1)[:, 0] @ batch.target_weight, batch.loss(network)
    torch.testing.assert_close(ours, plain)
    weights = [network.id_embeddings, network.popularity_weights]
    torch.testing.assert_close(*(torch.autograd.grad(one, weights) for one in (ours, plain)))


def test_the_attention_that_is_shown_reproduces_the_score(model):
    history, row = visitor(("p1", "view"), ("p2", "purchase"), ("p5", "cart")), model.products.find(["p4"])[0]
    pooled = sum(
        edge.weight * model.vectors[model.products.find([edge.product])[0]] for edge in model.attention(history, "p4")
    )
    expected = pooled @ model.vectors[row] / np.linalg.norm(pooled) / SMALL.temperature + model.bias[row]
    assert model.raw_score(history, Pairs.from_ids(["v"], ["p4"]))[0] == pytest.approx(expected, abs=1e-4)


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
    torch.testing.assert_close(network.aggregate(block, vectors), theirs)

    sage = dgl.nn.SAGEConv(16, 16, "mean", bias=False)
    layer = Layer.of(block)
    ours = sage.fc_self(vectors[: block.num_dst_nodes()]) + sage.fc_neigh(
        layer.weighted_sum(vectors, layer.uniform_weights())
    )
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
    torch.testing.assert_close(network(blocks, 22), network(blocks_of(graph, seeds), 22))

    optimiser, losses = torch.optim.SGD(network.parameters(), 0.1), []
    for _ in range(10):
        customers, products = network(blocks, 22)
        loss = torch.nn.functional.cross_entropy(7 * customers @ products.T, torch.arange(8))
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
    rows = [one.checkpoint["rows"]["id_embeddings"].find(["Product:p7"])[0] for one in (model, newer)]
    before, after = (
        one.checkpoint["weights"]["id_embeddings"][row] for one, row in zip((model, newer), rows, strict=True)
    )
    assert rows[0] != rows[1] and np.corrcoef(before, after)[0, 1] > 0.95


def test_a_model_that_cannot_fit_in_memory_names_its_setting(graph, monkeypatch):
    monkeypatch.setattr("cartgraph.core.runtime.memory.machine_mb", lambda: 1)
    with pytest.raises(ModelError, match=r"GB of memory.*lower dimension"):
        Nacf(SMALL).fit(graph, FitOptions())


def test_training_stops_early_when_validation_stalls(graph):
    model = Nacf(SMALL.model_copy(update={"epochs": 500}))
    model.fit(graph, FitOptions())
    assert 3 < model.epochs < 50


@pytest.mark.parametrize("settings", [SMALL, NEXT])
def test_a_step_reads_no_value_back_from_its_device(settings, monkeypatch):
    """Tensors on the meta device have shapes alone, so whatever would make a GPU's caller wait fails there."""
    monkeypatch.setattr("cartgraph.models.sampling.blocks.load_dgl", lambda: None)
    graph = tribes(names=True)
    network, batch = Network(graph, settings).to("meta"), batches_of(graph, settings)[0]
    moved = partial(tree_map_only, torch.Tensor, lambda tensor: tensor.to("meta"))
    blocks = [PlainBlock(**moved(vars(block))) for block in batch.blocks]
    TrainingBatch(**moved(vars(batch)) | {"blocks": blocks}).loss(network).backward()
    assert all(weight.grad.shape == weight.shape for weight in network.parameters())


@needs_gpu
def test_a_step_never_waits_for_the_gpu():
    graph = tribes(names=True)
    trainer = Trainer(Network(graph, SMALL).cuda(), 0)
    batches, before = batches_of(graph, device="cuda"), trainer.network.id_embeddings.clone()
    torch.cuda.set_sync_debug_mode("error")
    try:
        for batch in batches:
            trainer.step(batch, 0.01)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not torch.equal(trainer.network.id_embeddings, before)


@needs_gpu
def test_a_gpu_describes_products_by_their_words_as_the_cpu_does():
    graph = tribes(names=True)
    network, nodes = Network(graph, SMALL).eval(), torch.arange(graph.nodes).flip(0)
    expected = network.embed(nodes, [])
    torch.testing.assert_close(network.cuda().embed(nodes.cuda(), []).cpu(), expected)


@needs_gpu
def test_a_model_trained_on_a_gpu_learns_and_scores_alike_on_the_cpu(graph):
    model, copy = Nacf(SMALL), Nacf(SMALL)
    model.fit(graph, FitOptions(device="cuda"))
    test_a_visitor_gets_their_tribes_products_and_the_unsold_one_of_its_brand(model)
    copy.restore(model.state())
    assert model.scores(graph.histories).is_cuda
    torch.testing.assert_close(model.scores(graph.histories).cpu(), copy.scores(graph.histories), atol=1e-3, rtol=1e-3)
