"""`nacf-paper`: eq. 2 to 9 as printed, with Table 3's settings for Last.FM."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from cartgraph.core.data.array_ops import expand_ranges
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.runtime.progress import progress
from cartgraph.core.sampling import Edges, Hop, Sampler, hash_integers
from cartgraph.core.settings.section import Section
from cartgraph.models.base import Recommender
from cartgraph.models.device import choose_device
from cartgraph.models.nacf.aggregation import Layer, gather
from cartgraph.models.sampling.blocks import NODE, Block, plain_block
from cartgraph.models.sampling.cache import sampler_for
from cartgraph.models.sampling.memory import MemorySampler, event_edges, expand_runs, joined, shuffled
from cartgraph.models.sampling.neighbourhood import Neighbourhood, prefetch
from cartgraph.models.validation import with_negatives

CUSTOMERS_PER_ROUND = 32_768  # whose neighbourhood is drawn at once


class PaperSettings(Section):
    """The paper's hyperparameters.

    `attention` weights a node's neighbours equally ("mean"), by their relation ("rel"), by their own embedding
    ("item"), or by the product of those two weights ("att").
    """

    attention: Literal["mean", "rel", "item", "att"] = "att"
    dimension: int = Field(64, ge=1, le=1024)
    neighbours: int = Field(4, ge=1, le=10_000)
    hops: int = Field(1, ge=1, le=8)
    batch: int = Field(256, ge=1)
    epochs: int = Field(10, ge=1)
    rate: float = Field(5e-4, gt=0, le=1)
    l2: float = Field(1e-3, ge=0, le=1)

    @property
    def walk(self) -> list[Hop]:
        """The hops to sample, each of `neighbours` edges of any kind."""
        return [Hop(self.neighbours)] * self.hops


class PaperNetwork(nn.Module):
    """The paper's network: node and relation embeddings, aggregated with attention.

    In eq. 4 and 5, the terms of the customer, the candidate and the biases are the same for every neighbour, and cancel
    in the softmax. So only the other halves of w1 and w2 exist here, and a customer has one vector.
    """

    def __init__(self, nodes: int, relations: int, settings: PaperSettings, generator: torch.Generator) -> None:
        super().__init__()
        self.attention = settings.attention

        def drawn(rows: int) -> nn.Parameter:
            """Return an embedding table with this many rows, with Xavier uniform initialisation."""
            return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, settings.dimension), generator=generator))

        self.entities, self.relations, self.w1, self.w2 = drawn(nodes), drawn(relations), drawn(1), drawn(1)

    def aggregate(self, block: Block, own: Tensor, neighbours: Tensor) -> Tensor:
        """Return each destination node's next vector: the mean of its own and its neighbours' weighted sum (eq. 3).

        `own` has a row for each of the block's destination nodes, and `neighbours` one for each source node.
        """
        layer = Layer.of(block)
        by_relation = layer.softmax(gather(self.relations @ self.w1[0], layer.relation // 2))  # eq. 4
        by_entity = layer.softmax(gather(neighbours @ self.w2[0], layer.source))  # eq. 5
        weights = {
            "mean": layer.uniform_weights(),
            "rel": by_relation,
            "item": by_entity,
            "att": by_relation * by_entity,  # eq. 6
        }[self.attention]
        return (layer.weighted_sum(neighbours, weights) + own) / 2  # eq. 7 and 8

    def forward(self, blocks: Sequence[Block]) -> Tensor:
        """Return the seed nodes' vectors, by aggregating over the blocks from the outermost hop inwards."""
        vectors = gather(self.entities, blocks[0].srcdata[NODE])
        for block in blocks:
            vectors = self.aggregate(block, vectors[: block.num_dst_nodes()], vectors)
        return vectors


def resample_to_k(edges: Edges, k: int) -> Edges:
    """Return S(e): exactly `k` edges for each seed that has any, with repeats where it has fewer.

    The choice is a hash of that seed's edges alone, so a person scores the same in any batch.
    """
    sizes = torch.bincount(edges.seed)
    priority = hash_integers((edges.neighbour * 2**16 + edges.relation) * 2**16 + sizes[edges.seed], 0)
    order = (edges.seed * 2**32 + priority).argsort(stable=True)
    seed, place = expand_runs((sizes > 0) * k)
    first, size = (sizes.cumsum(0) - sizes)[seed], sizes[seed]
    again = hash_integers(priority[order[first]] + place, 1) % size
    return edges.take(order[first + torch.where(place < size, place, again)])


class NacfPaper(Recommender[PaperSettings]):
    """NACF as its paper prints it, trained with binary cross-entropy on pairs and as many random negatives."""

    name = "nacf-paper"
    Settings = PaperSettings
    samples = True
    stored = ("customers", "levels", "weights", "facts")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Train the network with Adam on mini-batches of labelled pairs, and export it for scoring."""
        settings, device = self.settings, choose_device(options.device)
        generator = torch.Generator().manual_seed(options.seed)
        network = PaperNetwork(graph.nodes, len(graph.relations), settings, generator).to(device)
        # Adam's weight decay is the gradient of eq. 9's two penalties, whose factors are equal.
        optimiser = torch.optim.Adam(network.parameters(), settings.rate, weight_decay=2 * settings.l2, fused=True)
        sampler = sampler_for(graph, options, device)
        with progress("Training nacf-paper", settings.epochs * 2 * len(graph.histories.pairs())) as advance:
            for neighbourhood, pairs in prefetch(self._rounds(graph, sampler, device, generator)):
                for person, product, real in (batch.T for batch in pairs.split(settings.batch)):
                    people, place = person.unique(return_inverse=True)
                    targets = person * graph.nodes + product, product * graph.nodes + person
                    blocks = neighbourhood.blocks(
                        people, partial(self._without_targets, torch.cat(targets), graph.nodes)
                    )
                    logits = gather(network(blocks), place) * gather(network.entities, product)
                    optimiser.zero_grad()
                    binary_cross_entropy_with_logits(logits.sum(1), real.float(), reduction="sum").backward()  # eq. 9
                    optimiser.step()
                    advance(len(real))
        self._export(graph, network.cpu(), sampler, options.seed)

    def _rounds(
        self, graph: Graph, sampler: Sampler, device: torch.device, generator: torch.Generator
    ) -> Iterator[tuple[Neighbourhood, Tensor]]:
        """Yield the training data of all epochs, in rounds of up to CUSTOMERS_PER_ROUND customers.

        A round is those customers' sampled neighbourhood (eq. 2), and their shuffled rows of customer, product and
        label.
        """
        # The paper's labelled pairs are a fixed set and so is each S(e), so one seed serves every epoch.
        seed = generator.initial_seed()
        pairs, real = with_negatives(graph.histories.pairs(), graph.histories, graph.products, seed)
        labelled = torch.from_numpy(np.stack([graph.first_customer + pairs.person, pairs.product, real], axis=1))
        for _ in range(self.settings.epochs):
            for some in shuffled(labelled[:, 0].unique(), generator).split(CUSTOMERS_PER_ROUND):
                rows = labelled[torch.isin(labelled[:, 0], some)]
                rows = rows[torch.randperm(len(rows), generator=generator)].to(device)
                yield Neighbourhood(sampler, graph.nodes, some.to(device), self.settings.walk, seed), rows

    def _without_targets(self, targets: Tensor, width: int, nodes: Tensor, edges: Edges, depth: int) -> Edges:
        """Drop the edges of the pairs being predicted, at any hop and in either direction, and resample the rest.

        Each node is left with the settings' number of `neighbours`, if it has any. `targets` holds each edge to drop as
        one integer: the node at one end times `width`, plus the node at the other.
        """
        kept = ~torch.isin(nodes[edges.seed] * width + edges.neighbour, targets)
        return resample_to_k(edges.take(kept.nonzero()[:, 0]), self.settings.neighbours)

    @torch.no_grad()
    def _export(self, graph: Graph, network: PaperNetwork, sampler: Sampler, seed: int) -> None:
        """Precompute every node's vector at each depth, so that `scores` needs only the last aggregation."""
        all_nodes, k = torch.arange(graph.nodes), self.settings.neighbours
        levels = [network.entities.data]
        if self.settings.hops > 1:
            block = plain_block(
                all_nodes, graph.nodes, resample_to_k(joined([sampler.draw(all_nodes, Hop(k), seed)], "cpu"), k)
            )
            for _ in range(self.settings.hops - 1):
                levels.append(network.aggregate(block, levels[-1], levels[-1]))
        facts = MemorySampler(graph).draw(all_nodes[graph.first_customer :], Hop(k, False, False), seed)
        self.customers, self.levels = graph.customers, torch.stack(levels).numpy()
        self.facts = {name: column.numpy() for name, column in facts._asdict().items()}
        self.weights = {name: value.numpy() for name, value in network.state_dict().items() if name != "entities"}
        self._build_scorer()

    def restore(self, state: dict[str, Any]) -> None:
        """Set the learned attributes from what `state` returned, and rebuild the aggregation layer."""
        super().restore(state)
        self._build_scorer()

    def _build_scorer(self) -> None:
        """Rebuild the aggregation layer from the exported weights, and index the customers' triples."""
        self.network = PaperNetwork(1, len(self.weights["relations"]), self.settings, torch.Generator())
        self.network.load_state_dict({name: torch.from_numpy(w) for name, w in self.weights.items()}, strict=False)
        self._fact_starts = np.searchsorted(self.facts["seed"], np.arange(len(self.customers) + 1))

    @torch.no_grad()
    def scores(self, histories: Histories) -> Tensor:
        """Aggregate each person's sampled edges into a vector, and return its dot product with every product."""
        levels = torch.from_numpy(self.levels)
        customer = self.customers.find(histories.people.values)
        known = np.flatnonzero(customer >= 0)
        rows, owner = expand_ranges(self._fact_starts, customer[known])
        facts = Edges(**{name: torch.from_numpy(column[rows]) for name, column in self.facts.items()})
        edges = joined([event_edges(histories, self.now), facts._replace(seed=torch.from_numpy(known[owner]))], "cpu")
        block = plain_block(edges.neighbour, len(histories), resample_to_k(edges, self.settings.neighbours))
        # Someone who came after training has no vector of their own.
        vectors = torch.zeros(len(histories), self.settings.dimension)
        vectors[known] = levels[0, -len(self.customers) :][customer[known]]
        for level in levels:
            vectors = self.network.aggregate(block, vectors, level)
        return vectors @ levels[0, : len(self.products)].T
