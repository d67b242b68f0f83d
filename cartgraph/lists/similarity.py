"""The "similar" lists: a nearest-neighbour search over products' content vectors and a model's embeddings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack

from cartgraph.core.data.graph import Graph
from cartgraph.core.model import Model
from cartgraph.core.runtime.progress import progress
from cartgraph.lists.links import Links
from cartgraph.lists.product_features import ContentEncoder
from cartgraph.lists.product_tokens import tokenise
from cartgraph.models.interest import popularity
from cartgraph.models.nearest import largest, rows_of

CONTENT_ONLY = "content"  # the name of the baseline

# Past about this many pairs, a catalogue is cut into groups of like products, and each is searched alone.
MAX_PAIRS = 2**28
MIN_GROUP_SIZE = 2048
SCORES_PER_BLOCK = 2**20

# Content decides the kind of product. These multiply it, so that they order products within a kind.
EMBEDDING_WEIGHT, POPULARITY_WEIGHT, PRICE_WEIGHT = 1.25, 0.1, 0.2
# The content similarity that equal embeddings are worth, which relates products that have no content.
BEHAVIOUR_AS_CONTENT = 0.02


@dataclass(frozen=True, eq=False)
class ProductSimilarity:
    """How good an alternative one product is to another, from 0 to 1. Arrays have a row per product.

    The score is the dot product of two content vectors, scaled up by the cosine of their embeddings and by the
    alternative's popularity, and down by the ratio of their prices.
    """

    content: csr_array
    embeddings: np.ndarray  # unit rows, or zeros for a product that the model does not know; may have no columns
    popularity: np.ndarray  # from 0 to 1
    log_prices: np.ndarray  # NaN where unknown

    def __getitem__(self, rows: np.ndarray) -> "ProductSimilarity":
        return ProductSimilarity(*(column[rows] for column in vars(self).values()))

    def content_only(self) -> "ProductSimilarity":
        """Return a copy without the embeddings, which is the baseline that backtests compare with."""
        return replace(self, embeddings=self.embeddings[:, :0])

    def extended(self, content: csr_array, prices: np.ndarray) -> "ProductSimilarity":
        """Append new products, which have no events yet. Their `content` may have more columns."""
        own = self.content
        widened = csr_array((own.data, own.indices, own.indptr), (own.shape[0], content.shape[1]))
        return ProductSimilarity(
            vstack([widened, content], format="csr"),
            np.pad(self.embeddings, ((0, len(prices)), (0, 0))),
            np.pad(self.popularity, (0, len(prices))),
            np.append(self.log_prices, np.log(prices + 0.1)),
        )

    def to(self, product: int) -> np.ndarray:
        """Score every product as an alternative to the one in this row."""
        overlap = self.content @ self.content[[product]].toarray()[0]
        return self[np.array([product])]._scores(self, overlap[None])[0]

    def links(self, available: np.ndarray, most: int, owners: np.ndarray | None = None) -> Links:
        """Find the `most` best available alternatives of each of `owners`, by default of every product.

        The search is exact for a small catalogue. A large one is partitioned in two ways and searched within each part.
        """
        wanted = np.ones(len(available), bool) if owners is None else np.isin(np.arange(len(available)), owners)
        described = np.flatnonzero(self.embeddings.any(axis=1) | (np.diff(self.content.indptr) > 0))
        group_size = max(MAX_PAIRS // max(int(wanted[described].sum()), 1), MIN_GROUP_SIZE)
        groups = [described]
        if len(described) > group_size:
            # Each partition separates some neighbours that the other keeps together, so both are searched.
            size, rng = group_size // 2, np.random.default_rng(0)
            groups = [*self._groups_by_token(described, size), *self._groups_by_projection(described, size, rng)]
        found: list[tuple[np.ndarray, ...]] = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        with progress("Finding similar products", len(groups)) as advance:
            for group in groups:
                found += self._nearest(group[wanted[group]], group[available[group]], most)
                advance(1)
        owner, target, score = map(np.concatenate, zip(*found, strict=True))
        distinct = np.unique(owner * len(available) + target, return_index=True)[1]
        links = Links.ranked(owner[distinct], target[distinct], score[distinct])
        return links[(links.score > 0) & (links.owner != links.target)].first(most)

    def _nearest(self, owners: np.ndarray, targets: np.ndarray, most: int) -> Iterator[tuple[np.ndarray, ...]]:
        """Search exhaustively, and yield the owners, targets and scores of each block's best pairs."""
        if not len(targets):
            return
        others = self[targets]
        columns = others.content.T.tocsr()
        kept = min(most + 1, len(targets))  # one of them may be the product itself
        for rows in np.array_split(owners, len(owners) * len(targets) // SCORES_PER_BLOCK + 1):
            block = self[rows]
            scores = block._scores(others, (block.content @ columns).toarray())
            best = np.argpartition(-scores, kept - 1, axis=1)[:, :kept]
            yield np.repeat(rows, kept), targets[best].ravel(), np.take_along_axis(scores, best, axis=1).ravel()

    def _scores(self, others: "ProductSimilarity", overlap: np.ndarray) -> np.ndarray:
        """Return the scores of shape [these products, others], given the dot products of their content vectors."""
        cosine = self.embeddings @ others.embeddings.T
        exponent = EMBEDDING_WEIGHT * cosine
        exponent += POPULARITY_WEIGHT * (others.popularity - 1) - EMBEDDING_WEIGHT
        if np.isfinite(self.log_prices).any():
            exponent -= PRICE_WEIGHT * np.fmax(np.abs(self.log_prices[:, None] - others.log_prices), 0)  # NaN gives 0
        return (overlap + BEHAVIOUR_AS_CONTENT * np.maximum(cosine, 0) ** 2) * np.exp(exponent)

    def _groups_by_token(self, rows: np.ndarray, size: int) -> list[np.ndarray]:
        """Order the products by their heaviest token and then by price, and cut them into parts of at most `size`."""
        heaviest, token = largest(self.content[rows], 1), np.full(len(rows), -1)
        token[rows_of(heaviest)] = heaviest.indices
        return np.array_split(rows[np.lexsort((self.log_prices[rows], token))], len(rows) // size + 1)

    def _groups_by_projection(self, rows: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Yield groups of at most `size` products, by halving recursively along the first principal component."""
        if len(rows) <= size:
            yield rows
            return
        part, position = self[rows], rng.standard_normal(len(rows), np.float32)
        for _ in range(8):  # power iteration
            position = (position - position.mean()) / (position.std() or 1)
            by_behaviour = part.embeddings @ (position @ part.embeddings)
            position = part.content @ (position @ part.content) + BEHAVIOUR_AS_CONTENT * by_behaviour
        for half in np.array_split(rows[np.argsort(position, kind="stable")], 2):
            yield from self._groups_by_projection(half, size, rng)


def product_embeddings(graph: Graph, model: Model | None) -> np.ndarray:
    """Return the model's unit vector for each of the graph's products. It may have no columns, or rows of zeros."""
    if model is None or (learned := model.product_vectors()) is None:
        return np.zeros((len(graph.products), 0), np.float32)
    rows = model.products.rows_of(graph.products)
    return (learned[rows] * (rows >= 0)[:, None]).astype(np.float32)


def fit_similarity(graph: Graph, model: Model | None = None) -> tuple[ContentEncoder, ProductSimilarity]:
    """Fit a content encoder on the graph's catalogue, and combine its vectors with the model's embeddings, if any."""
    tokens, prices = tokenise(graph), graph.catalogue.price
    encoder = ContentEncoder.fit(tokens, prices)
    content, embeddings = encoder.encode(tokens, len(prices)), product_embeddings(graph, model)
    return encoder, ProductSimilarity(content, embeddings, popularity(graph).astype(np.float32), np.log(prices + 0.1))
