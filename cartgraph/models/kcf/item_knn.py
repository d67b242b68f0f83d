"""KCF's product-product filter (section 3.4.2)."""

import numpy as np

from cartgraph.core.graph import Graph
from cartgraph.core.histories import Histories
from cartgraph.core.model import Training
from cartgraph.models.base import Recommender
from cartgraph.models.interest import interest, popularity, with_ties_broken
from cartgraph.models.kcf.settings import KnnSettings
from cartgraph.models.nearest import nearest, off_diagonal

# Added to a cosine's denominator, in mean squared preferences, so that one shared customer proves little.
SHRINK = 50


class ItemKnn(Recommender[KnnSettings]):
    name = "item-knn"
    Settings = KnnSettings
    stored = ("popularity", "similar")

    def _fit(self, graph: Graph, training: Training) -> None:
        self.popularity = popularity(graph, weights=self.settings.weights)
        ratings = interest(graph.histories, self.now, self.settings.half_life, self.settings.weights)
        squares = ratings.power(2).sum(axis=0)
        lengths, shrink = np.sqrt(squares), SHRINK * squares.sum() / max(ratings.nnz, 1)

        def cosine(row: np.ndarray, column: np.ndarray, dot: np.ndarray) -> np.ndarray:
            return off_diagonal(row, column, dot / (lengths[row] * lengths[column] + shrink))

        # Column j holds Sim(j, k) / K for the K neighbours k of product j.
        neighbours = self.settings.neighbours
        self.similar = nearest(ratings.T.tocsr(), ratings, neighbours, cosine).T.tocsr() / np.float32(neighbours)

    def scores(self, histories: Histories) -> np.ndarray:
        ratings = interest(histories, self.now, self.settings.half_life, self.settings.weights)
        return with_ties_broken(ratings @ self.similar, self.popularity)  # eq. 7
