"""How alike products are: by a model's vectors, and by their attributes and names."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from cartgraph.core.data.graph import Graph
from cartgraph.core.model import Model
from cartgraph.core.runtime.progress import progress
from cartgraph.lists.links import Links
from cartgraph.models.attributes import attribute_matrix
from cartgraph.models.interest import popularity
from cartgraph.models.kcf.facts import membership_matrix
from cartgraph.models.nearest import unit_rows

# Past about this many pairs, a catalogue is cut into groups of like products, and each is searched alone.
MOST_PAIRS = 2**28
SMALLEST_GROUP = 2048
CELLS = 2**22
# By rarity alone a small brand would outweigh the category, and a hoe be an alternative to that brand's teapot.
CATEGORY_WEIGHT = 0.7
# Popularity orders products that are equally alike. A score that owes everything to it is no likeness.
TIE_BREAK = 1e-4


@dataclass(frozen=True, eq=False)
class ProductSimilarity:
    """Two products score the mean of their cosines in `vectors` and in `attributes`. Either may have no columns."""

    vectors: np.ndarray
    attributes: csr_array
    popularity: np.ndarray

    @classmethod
    def of(cls, graph: Graph, model: Model) -> "ProductSimilarity":
        learned, rows = model.product_vectors(), model.products.rows_of(graph.products)
        vectors = np.zeros((len(rows), 0)) if learned is None else learned[rows] * (rows >= 0)[:, None]
        categories = unit_rows(membership_matrix(graph, "Product", "IN_CATEGORY", "Category"))
        attributes = unit_rows(hstack([attribute_matrix(graph), CATEGORY_WEIGHT * categories], format="csr"))
        return cls(vectors.astype(np.float32), attributes, popularity(graph).astype(np.float32))

    def __getitem__(self, rows: np.ndarray) -> "ProductSimilarity":
        return ProductSimilarity(self.vectors[rows], self.attributes[rows], self.popularity[rows])

    def to(self, product: int) -> np.ndarray:
        """How like this one each product is, or 0."""
        scores = self[np.array([product])]._against(self.vectors.T, self.attributes.T, self.popularity)[0]
        return np.where(scores > TIE_BREAK, scores, 0)

    def links(self, available: np.ndarray, most: int) -> Links:
        """Each product's `most` likest available products."""
        found: list[tuple[np.ndarray, ...]] = [(np.empty(0), np.empty(0), np.empty(0))]
        described = np.flatnonzero(self.vectors.any(axis=1) | (np.diff(self.attributes.indptr) > 0))
        size = max(MOST_PAIRS // max(len(described), 1), SMALLEST_GROUP)
        with progress("Finding similar products", len(described)) as advance:
            for group in self._groups(described, size, np.random.default_rng(0)):
                found += self._nearest(group, group[available[group]], most)
                advance(len(group))
        links = Links.ranked(*map(np.concatenate, zip(*found, strict=True)))
        return links[(links.score > TIE_BREAK) & (links.owner != links.target)].first(most)

    def _nearest(self, owners: np.ndarray, targets: np.ndarray, most: int) -> Iterator[tuple[np.ndarray, ...]]:
        if not len(targets):
            return
        others = self[targets]
        columns = others.vectors.T, others.attributes.T.tocsr(), others.popularity
        kept = min(most + 1, len(targets))  # one of them is the product itself
        for rows in np.array_split(owners, len(owners) * len(targets) // CELLS + 1):
            scores = self[rows]._against(*columns)
            best = np.argpartition(scores, -kept, axis=1)[:, -kept:]
            yield np.repeat(rows, kept), targets[best].ravel(), np.take_along_axis(scores, best, axis=1).ravel()

    def _against(self, vectors: np.ndarray, attributes: csr_array, popularity: np.ndarray) -> np.ndarray:
        scores = (self.attributes @ attributes).toarray()
        if len(vectors):
            scores += self.vectors @ vectors
            scores /= 2 if attributes.shape[0] else 1
        scores += TIE_BREAK * popularity
        return scores

    def _groups(self, rows: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Halve the products along their direction of greatest spread, until the halves are small enough."""
        if len(rows) <= size:
            yield rows
            return
        part, position = self[rows], rng.standard_normal(len(rows), np.float32)
        for _ in range(8):  # power iteration
            position = (position - position.mean()) / (position.std() or 1)
            position = part.vectors @ (position @ part.vectors) + part.attributes @ (position @ part.attributes)
        for half in np.array_split(rows[np.argsort(position, kind="stable")], 2):
            yield from self._groups(half, size, rng)
