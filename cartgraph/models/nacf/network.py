"""The network of `nacf`: blocks in, a unit vector for each seed out."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.models.attributes import word_matrix
from cartgraph.models.interest import interaction_matrix
from cartgraph.models.nacf.aggregation import Layer, pick, unit
from cartgraph.models.nacf.attention import EventAttention, FactAttention
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.sampling.blocks import NODE, Block
from cartgraph.models.sampling.memory import expand_runs

# Dropout picks one of so many masks for a node, which is far quicker than drawing a number for each dimension.
MASKS = 4096


class CustomerEncoder(nn.Module):
    """The last aggregation, from products' vectors to a person's. A fitted model keeps no other part."""

    def __init__(self, settings: NacfSettings) -> None:
        super().__init__()
        self.attention = EventAttention(settings.half_life) if settings.attention == "att" else None

    def weights(self, layer: Layer, vectors: Tensor) -> Tensor:
        return layer.even() if self.attention is None else self.attention(layer, vectors)

    def forward(self, layer: Layer, own: Tensor, vectors: Tensor) -> Tensor:
        return unit(own + layer.mix(vectors, self.weights(layer, vectors)))


class Network(nn.Module):
    """A product is its own vector plus those of its words and attributes. A customer has no vector of their own."""

    own: Tensor  # [nodes]: how far a node's own vector counts
    log_popularity: Tensor  # [products, 3]: the logarithms of popularity, overall and lately
    rarity: Tensor  # [nodes]
    masks: Tensor
    word_starts: Tensor
    word_rows: Tensor
    word_weights: Tensor

    def __init__(self, graph: Graph, settings: NacfSettings) -> None:
        super().__init__()
        self.settings = settings
        words, spelt = word_matrix(graph)
        words = words[:, : None if settings.words else 0]
        directions = Ids(f"{way}{relation}" for relation in graph.relations for way in "><")
        # What the rows of each weight stand for, where they differ from one graph to the next.
        self.rows = {
            "table": Ids(np.concatenate(["Product:" + graph.products.values, graph.entities.values])),
            "words": Ids(spelt[: words.shape[1]]),
            "liking": graph.products,
            "attention.relation": directions,
            "attention.rarity": directions,
        }
        degrees = np.bincount(np.concatenate([graph.triples.subject, graph.triples.object]), minlength=graph.nodes)
        self._hold("rarity", np.log(np.log1p(len(graph.products) / np.maximum(degrees, 1))))
        self._hold("word_starts", np.pad(words.indptr, (0, 1), "edge"), torch.int64)
        self._hold("word_rows", words.indices, torch.int64)
        self._hold("word_weights", words.data)
        self._hold("masks", torch.rand(MASKS, settings.dimension).ge_(settings.dropout) / (1 - settings.dropout))
        self.observe(graph)

        self.table = nn.Parameter(0.1 * torch.randn(graph.first_customer, settings.dimension))
        self.words = nn.Parameter(0.1 * torch.randn(words.shape[1], settings.dimension))
        self.gain = nn.Parameter(torch.zeros(()))  # the logarithm of the triples' weight beside a node's own vector
        self.lean = nn.Parameter(torch.tensor([0.0, 0.3, 0.0]))  # on `log_popularity`
        self.liking = nn.Parameter(torch.zeros(len(graph.products)))  # what popularity leaves unexplained
        self.attention = FactAttention(len(graph.relations)) if settings.attention == "att" else None
        self.reader = CustomerEncoder(settings)

    def learned(self) -> dict[str, Any]:
        """The weights, as `inherit` takes them."""
        weights = {name: weight.detach().cpu().numpy() for name, weight in self.named_parameters()}
        return {"weights": weights, "rows": self.rows}

    @torch.no_grad()
    def inherit(self, learned: dict[str, Any]) -> None:
        """Start from the weights of another graph's network. What that one lacked keeps its random start."""
        for name, weight in self.named_parameters():
            theirs = torch.as_tensor(learned["weights"][name], device=weight.device)
            if name in self.rows:
                rows = torch.as_tensor(learned["rows"][name].rows_of(self.rows[name]), device=weight.device)
                weight[rows >= 0] = theirs[rows[rows >= 0]]
            else:
                weight.copy_(theirs)

    def observe(self, graph: Graph) -> None:
        """Take the counts from this graph's events."""
        audience = np.bincount(graph.histories.pairs().product, minlength=len(graph.products))
        lately = (
            interaction_matrix(graph.histories, graph.now, self.settings.half_life / n).sum(axis=0) for n in (1, 6)
        )
        log_popularity = np.log1p(np.stack([audience, *lately], axis=1))
        self._hold("log_popularity", log_popularity - log_popularity.mean(axis=0))
        # Nothing has taught the own vector of a product with no events, so it is its attributes alone.
        self._hold("own", np.concatenate([audience > 0, np.ones(len(graph.entities)), np.zeros(len(graph.customers))]))

    def _hold(self, name: str, values: np.ndarray | Tensor, dtype: torch.dtype = torch.float32) -> None:
        device = next(self.buffers(), torch.empty(0)).device
        self.register_buffer(name, torch.as_tensor(values, dtype=dtype, device=device))

    def forward(self, blocks: Sequence[Block]) -> Tensor:
        """The last block holds events, and those before it triples. A product is the same vector as neighbour and as
        candidate, because as a seed it has no edge in the last block."""
        vectors = self.describe(blocks[-1].srcdata[NODE], blocks[:-1])
        return self.reader(Layer.of(blocks[-1]), vectors[: blocks[-1].num_dst_nodes()], vectors)

    def describe(self, nodes: Tensor, blocks: Sequence[Block]) -> Tensor:
        """Unit vectors for the nodes that these blocks of triples lead to; zero for a customer who has none."""
        vectors = self._start(blocks[0].srcdata[NODE] if blocks else nodes)
        for block in blocks:
            vectors = self.fold(block, vectors)
        return unit(vectors)

    def _start(self, nodes: Tensor) -> Tensor:
        vectors = pick(self.table, nodes.clamp(max=len(self.table) - 1))
        share = self.own[nodes, None]
        if self.training:
            is_product = nodes[:, None] < len(self.log_popularity)
            share = share * ~(is_product & (torch.rand_like(share) < self.settings.unsold))
            share = pick(self.masks, torch.randint_like(nodes, MASKS)).mul_(share)
        return torch.addcmul(self._spelt(nodes), vectors, share) if len(self.words) else vectors * share

    def _spelt(self, nodes: Tensor) -> Tensor:
        """The sum of each node's words."""
        bag = partial(embedding_bag, weight=self.words, mode="sum")
        nodes = nodes.clamp(max=len(self.log_popularity))  # the row after the products' has no words
        # A GPU sums the whole catalogue's sooner than it could tell us how many words these nodes have.
        if not nodes.is_cpu:
            return pick(bag(self.word_rows, offsets=self.word_starts[:-1], per_sample_weights=self.word_weights), nodes)
        sizes = self.word_starts[nodes + 1] - self.word_starts[nodes]
        node, place = expand_runs(sizes)
        rows = self.word_starts[nodes][node] + place
        return bag(self.word_rows[rows], offsets=sizes.cumsum(0) - sizes, per_sample_weights=self.word_weights[rows])

    def fold(self, block: Block, vectors: Tensor) -> Tensor:
        """Eq. 7 and 8 over triples. The weights add up to the root of their number, as independent vectors do."""
        layer = Layer.of(block)
        weights = layer.even() if self.attention is None else self.attention(layer, self.rarity[block.srcdata[NODE]])
        sizes = layer.total(torch.ones_like(weights))[layer.destination]
        return vectors[: block.num_dst_nodes()] + layer.mix(vectors, weights * sizes.sqrt() * self.gain.exp())

    def bias(self, products: Tensor) -> Tensor:
        return self.log_popularity[products] @ self.lean + pick(self.liking, products)
