"""TIFU-KNN (Hu et al., 2020), the standard baseline for predicting a customer's next basket."""

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.settings.section import Section
from cartgraph.models.interest import HalfLife, popularity, strengths
from cartgraph.models.nearest import largest, nearest, unit_rows
from cartgraph.models.sparse import SparseRecommender

# Neighbours are sought among this many customers of each product, which bounds the work that a best seller causes.
CUSTOMERS_PER_PRODUCT = 1000


class TifuKnnSettings(Section):
    """The settings of `tifu-knn`: the half-life in days, the number of neighbours and the person's own weight."""

    half_life: HalfLife = 120
    neighbours: int = Field(300, ge=1, le=5000)
    own_share: float = Field(0.45, ge=0, le=1)  # the rest is the neighbours'


class TifuKnn(SparseRecommender[TifuKnnSettings]):
    """Mix a person's time-decayed product frequencies with the mean frequencies of their nearest customers.

    Unlike the paper's, the decay is by days and not by baskets, and nearness is the cosine.
    """

    name = "tifu-knn"
    Settings = TifuKnnSettings
    stored = ("popularity", "frequencies", "inverted_index")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Store every customer's product frequencies, and an inverted index for finding neighbours."""
        self.popularity = popularity(graph)
        self.frequencies = self._frequencies(graph.histories)  # [customers, products]
        self.inverted_index = largest(unit_rows(self.frequencies).T.tocsr(), CUSTOMERS_PER_PRODUCT)

    def sparse_scores(self, histories: Histories) -> csr_array:
        """Return a weighted mean of each person's own frequencies and their nearest customers'."""
        own, share = self._frequencies(histories), self.settings.own_share
        neighbours = nearest(own, self.inverted_index, self.settings.neighbours).sign()
        return share * own + (1 - share) * unit_rows(neighbours, 1) @ self.frequencies

    def _frequencies(self, histories: Histories) -> csr_array:
        """Return each person's decayed event counts as shares that add up to 1."""
        decayed = strengths(histories, self.now, self.settings.half_life)
        return unit_rows(histories.matrix(np.maximum(decayed, 1e-12)), 1)
