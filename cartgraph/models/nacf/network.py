"""The graph neural network of `nacf`: sampled blocks in, embeddings of customers and products out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.id_index import Ids
from cartgraph.models.attributes import word_matrix
from cartgraph.models.interest import interaction_matrix
from cartgraph.models.nacf.aggregation import Layer, gather
from cartgraph.models.nacf.encoder import CustomerEncoder
from cartgraph.models.nacf.settings import NacfSettings
from cartgraph.models.sampling.blocks import NODE, Block
from cartgraph.models.sampling.memory import expand_runs

# Dropout picks one of so many masks for a node, which is far quicker than drawing a number for each dimension.
DROPOUT_MASKS = 4096


class TripleAttention(nn.Module):
    """Attention over a node's triples, from their relation and direction, and from how rare the neighbour is."""

    def __init__(self, relations: int) -> None:
        super().__init__()
        self.relation = nn.Parameter(torch.zeros(2 * relations))
        self.rarity = nn.Parameter(torch.ones(2 * relations))

    def forward(self, layer: Layer, rarity: Tensor) -> Tensor:
        """Return a weight for each edge. `rarity` has an entry for each source node."""
        by_rarity = gather(self.rarity, layer.relation) * rarity[layer.source]
        return layer.softmax(gather(self.relation, layer.relation) + by_rarity)


class Network(nn.Module):
    """NACF's trainable weights.

    A product's embedding is the sum of its id embedding, its name's words and its attributes. A customer has no id
    embedding, and is encoded from their products.
    """

    has_id_embedding: Tensor  # [nodes], 0 or 1
    log_popularity: Tensor  # [products, 3]: overall, and at two half-lives
    rarity: Tensor  # [nodes]: the logarithm of the inverse document frequency
    dropout_masks: Tensor  # [DROPOUT_MASKS, dimension]
    word_starts: Tensor  # these three are the TF-IDF matrix of products by words, in CSR form
    word_rows: Tensor
    word_weights: Tensor

    def __init__(self, graph: Graph, settings: NacfSettings) -> None:
        super().__init__()
        self.settings = settings
        words, vocabulary = word_matrix(graph)
        words = words[:, : None if settings.words else 0]
        directions = Ids(f"{way}{relation}" for relation in graph.relations for way in "><")
        # The ids of each weight's rows, for the weights whose rows differ from one graph to the next.
        self.row_ids = {
            "id_embeddings": Ids(np.concatenate(["Product:" + graph.products.values, graph.entities.values])),
            "word_embeddings": Ids(vocabulary[: words.shape[1]]),
            "item_bias": graph.products,
            "attention.relation": directions,
            "attention.rarity": directions,
        }
        degrees = np.bincount(np.concatenate([graph.triples.subject, graph.triples.object]), minlength=graph.nodes)
        self._set_buffer("rarity", np.log(np.log1p(len(graph.products) / np.maximum(degrees, 1))))
        self._set_buffer("word_starts", np.pad(words.indptr, (0, 1), "edge"), torch.int64)
        self._set_buffer("word_rows", words.indices, torch.int64)
        self._set_buffer("word_weights", words.data)
        is_kept = torch.rand(DROPOUT_MASKS, settings.dimension).ge_(settings.dropout)
        self._set_buffer("dropout_masks", is_kept / (1 - settings.dropout))
        self.count_events(graph)

        self.id_embeddings = nn.Parameter(0.1 * torch.randn(graph.first_customer, settings.dimension))
        self.word_embeddings = nn.Parameter(0.1 * torch.randn(words.shape[1], settings.dimension))
        self.log_triple_weight = nn.Parameter(torch.zeros(()))  # beside a node's own embedding
        self.popularity_weights = nn.Parameter(torch.tensor([0.0, 0.3, 0.0]))
        self.item_bias = nn.Parameter(torch.zeros(len(graph.products)))  # what popularity leaves unexplained
        self.attention = TripleAttention(len(graph.relations)) if settings.attention == "att" else None
        self.encoder = CustomerEncoder(settings)

    def checkpoint(self) -> dict[str, Any]:
        """Return the weights and the ids of their rows, for `warm_start`."""
        weights = {name: weight.detach().cpu().numpy() for name, weight in self.named_parameters()}
        return {"weights": weights, "rows": self.row_ids}

    @torch.no_grad()
    def warm_start(self, checkpoint: dict[str, Any]) -> None:
        """Copy in the weights of a network trained on another graph. Rows that it lacked keep their random start."""
        for name, weight in self.named_parameters():
            trained = torch.as_tensor(checkpoint["weights"][name], device=weight.device)
            if name in self.row_ids:
                rows = torch.as_tensor(checkpoint["rows"][name].rows_of(self.row_ids[name]), device=weight.device)
                weight[rows >= 0] = trained[rows[rows >= 0]]
            else:
                weight.copy_(trained)

    def count_events(self, graph: Graph) -> None:
        """Take the products' popularity, and which of them have any event, from this graph."""
        audience = np.bincount(graph.histories.pairs().product, minlength=len(graph.products))
        half_lives = self.settings.half_life, self.settings.half_life / 6
        recent = (interaction_matrix(graph.histories, graph.now, days).sum(axis=0) for days in half_lives)
        log_popularity = np.log1p(np.stack([audience, *recent], axis=1))
        self._set_buffer("log_popularity", log_popularity - log_popularity.mean(axis=0))
        # Nothing has trained the id embedding of a product with no events, so it is its attributes alone.
        has_embedding = [audience > 0, np.ones(len(graph.entities)), np.zeros(len(graph.customers))]
        self._set_buffer("has_id_embedding", np.concatenate(has_embedding))

    def _set_buffer(self, name: str, values: np.ndarray | Tensor, dtype: torch.dtype = torch.float32) -> None:
        """Register values as a buffer, which is not trained, on the network's device."""
        device = next(self.buffers(), torch.empty(0)).device
        self.register_buffer(name, torch.as_tensor(values, dtype=dtype, device=device))

    def forward(self, blocks: Sequence[Block], products: int) -> tuple[Tensor, Tensor]:
        """Return the unit embeddings of a batch's customers, and those of its products.

        The last block's destination nodes are the customers followed by the products, and `products` is how many of the
        latter there are. That block holds the customers' events, and the blocks before it hold triples.
        """
        nodes, layer = blocks[-1].srcdata[NODE], Layer.of(blocks[-1])
        vectors, customers = self.embed(nodes, blocks[:-1]), len(layer.starts) - products
        own, product_vectors = vectors[: len(layer.starts)].split([customers, products])
        customer_vectors, _ = self.encoder(replace(layer, starts=layer.starts[:customers]), own, vectors)
        return customer_vectors, product_vectors

    def embed(self, nodes: Tensor, blocks: Sequence[Block]) -> Tensor:
        """Return the unit embeddings of `nodes`, given their blocks of triples. A customer with none gets zero."""
        vectors = self._input_embeddings(blocks[0].srcdata[NODE] if blocks else nodes)
        for block in blocks:
            vectors = self.aggregate(block, vectors)
        return normalize(vectors)

    def _input_embeddings(self, nodes: Tensor) -> Tensor:
        """Return each node's id embedding plus the embeddings of its words.

        Training applies dropout to id embeddings, and sometimes drops a product's entirely, to simulate a new product.
        """
        vectors = gather(self.id_embeddings, nodes.clamp(max=len(self.id_embeddings) - 1))
        scale = self.has_id_embedding[nodes, None]
        if self.training:
            is_product = nodes[:, None] < len(self.item_bias)
            treated_as_unsold = is_product & (torch.rand_like(scale) < self.settings.unsold)
            scale = gather(self.dropout_masks, torch.randint_like(nodes, DROPOUT_MASKS)).mul_(
                scale * ~treated_as_unsold
            )
        return torch.addcmul(self._word_sums(nodes), vectors, scale) if len(self.word_embeddings) else vectors * scale

    def _word_sums(self, nodes: Tensor) -> Tensor:
        """Return the TF-IDF-weighted sum of the embeddings of each node's words."""
        bag = partial(embedding_bag, weight=self.word_embeddings, mode="sum")
        nodes = nodes.clamp(max=len(self.item_bias))  # the row after the products' has no words
        # A GPU sums the whole catalogue's sooner than it could tell us how many words these nodes have.
        if not nodes.is_cpu:
            sums = bag(self.word_rows, offsets=self.word_starts[:-1], per_sample_weights=self.word_weights)
            return gather(sums, nodes)
        sizes = self.word_starts[nodes + 1] - self.word_starts[nodes]
        node, place = expand_runs(sizes)
        rows = self.word_starts[nodes][node] + place
        return bag(self.word_rows[rows], offsets=sizes.cumsum(0) - sizes, per_sample_weights=self.word_weights[rows])

    def aggregate(self, block: Block, vectors: Tensor) -> Tensor:
        """Add to each destination's vector the attention-weighted sum over its triples (eq. 7 and 8).

        The weights add up to the square root of their number, as the lengths of independent vectors do.
        """
        layer = Layer.of(block)
        if self.attention is None:
            weights = layer.uniform_weights()
        else:
            weights = self.attention(layer, self.rarity[block.srcdata[NODE]])
        weights = weights * layer.segment_sum(torch.ones_like(weights)).sqrt() * self.log_triple_weight.exp()
        return vectors[: block.num_dst_nodes()] + layer.weighted_sum(vectors, weights)

    def bias(self, products: Tensor) -> Tensor:
        """Return the part of these products' scores that is the same for everyone."""
        return self.log_popularity[products] @ self.popularity_weights + gather(self.item_bias, products)
