"""KCF's customer-customer filter (section 3.4.1)."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.models.interest import interaction_matrix, popularity
from cartgraph.models.kcf.facts import rows_for, segments
from cartgraph.models.kcf.settings import KnnSettings
from cartgraph.models.nearest import largest, nearest, unit_rows
from cartgraph.models.sparse import SparseRecommender

# Neighbours are sought among this many customers of each product, which bounds the work that a best seller causes.
AUDIENCE = 2000
# A neighbour who shares all of a person's segments counts this much more.
SAME_SEGMENTS = 0.5


class UserKnn(SparseRecommender[KnnSettings]):
    """User-based k-nearest-neighbour collaborative filtering, with IDF-weighted cosine similarity.

    Neighbours are found when a person is scored, so a visitor has them too and no pair of customers is stored.
    """

    name = "user-knn"
    Settings = KnnSettings
    stored = ("popularity", "customers", "segments", "ratings", "rarity", "audiences")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Store every customer's ratings and segments, and build the inverted index for finding neighbours."""
        self.popularity = popularity(graph, weights=self.settings.weights)
        self.customers, self.segments = graph.customers, unit_rows(segments(graph))
        self.ratings = self._ratings(graph.histories)
        self.rarity = np.log1p(len(self.customers) / self.ratings.sign().sum(axis=0).clip(min=1))
        self.audiences = self._audiences(self._profiles(self.ratings))

    def _audiences(self, profiles: csr_array) -> csr_array:
        """Build the inverted index: for each product, the customers in whose profiles it weighs most."""
        return largest(profiles.T.tocsr(), AUDIENCE)

    def sparse_scores(self, histories: Histories) -> csr_array:
        """Score each product by the ratings of the person's nearest customers, weighted by similarity."""
        own, neighbours = self.customers.rows_of(histories.people), self.settings.neighbours

        def others(row: np.ndarray, column: np.ndarray, cosine: np.ndarray) -> np.ndarray:
            """Zero each person's similarity to themselves, so that they are not their own neighbour."""
            return np.where(own[row] == column, 0, cosine)

        similar = nearest(self._profiles(self._ratings(histories)), self.audiences, neighbours, others)
        if self.segments.nnz:
            theirs = rows_for(histories.people, self.customers, self.segments)[similar.tocoo().row]
            similar.data *= 1 + SAME_SEGMENTS * (theirs * self.segments[similar.indices]).sum(axis=1)
        return similar / np.float32(neighbours) @ self.ratings  # eq. 6

    def _profiles(self, ratings: csr_array) -> csr_array:
        """Return IDF-weighted unit rows, whose dot product is Sim(u, k). A shared best seller counts little."""
        return unit_rows(ratings @ diags_array(self.rarity))

    def _ratings(self, histories: Histories) -> csr_array:
        """Return the [people, products] matrix of implicit ratings, by the settings' weights and half-life."""
        return interaction_matrix(histories, self.now, self.settings.half_life, self.settings.weights)
