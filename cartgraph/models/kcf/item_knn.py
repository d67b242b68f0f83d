"""KCF's product-product filter (section 3.4.2)."""

import numpy as np
from scipy.sparse import csr_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.models.interest import interaction_matrix, popularity
from cartgraph.models.kcf.settings import KnnSettings
from cartgraph.models.nearest import largest, nearest, off_diagonal
from cartgraph.models.sparse import SparseRecommender

# Added to a cosine's denominator, in mean squared preferences, so that one shared customer proves little.
SHRINK = 50
# Only a customer's strongest preferences relate products, since the work grows with the square of their number.
LONGEST = 200


class ItemKnn(SparseRecommender[KnnSettings]):
    """Item-based k-nearest-neighbour collaborative filtering, with shrunk cosine similarity."""

    name = "item-knn"
    Settings = KnnSettings
    stored = ("popularity", "similar")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Find each product's nearest neighbours, by the shrunk cosine of their columns of ratings."""
        self.popularity = popularity(graph, weights=self.settings.weights)
        ratings = largest(
            interaction_matrix(graph.histories, self.now, self.settings.half_life, self.settings.weights), LONGEST
        )
        squares = ratings.power(2).sum(axis=0)
        lengths, shrink = np.sqrt(squares), SHRINK * squares.sum() / max(ratings.nnz, 1)

        def cosine(row: np.ndarray, column: np.ndarray, dot: np.ndarray) -> np.ndarray:
            """Turn dot products into shrunk cosines, with 0 for a product and itself."""
            return off_diagonal(row, column, dot / (lengths[row] * lengths[column] + shrink))

        # Column j holds Sim(j, k) / K for the K neighbours k of product j.
        neighbours = self.settings.neighbours
        self.similar = nearest(ratings.T.tocsr(), ratings, neighbours, cosine).T.tocsr() / np.float32(neighbours)

    def sparse_scores(self, histories: Histories) -> csr_array:
        """Score each product by the person's ratings of its neighbours, weighted by similarity."""
        return (
            interaction_matrix(histories, self.now, self.settings.half_life, self.settings.weights) @ self.similar
        )  # eq. 7
