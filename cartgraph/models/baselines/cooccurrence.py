"""The co-occurrence baseline: "people who had this in their order or visit also had"."""

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, diags_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.settings.section import Section
from cartgraph.models.cooccurrence import visit_ages, visit_matrix
from cartgraph.models.interest import HalfLife, popularity, strengths
from cartgraph.models.nearest import nearest, unit_rows
from cartgraph.models.sparse import SparseRecommender


class CooccurrenceSettings(Section):
    """The settings of `co-occurrence`: the half-life in days, and how many neighbours each product keeps."""

    half_life: HalfLife = 60
    partners: int = Field(100, ge=1, le=5000)  # kept for each product


class Cooccurrence(SparseRecommender[CooccurrenceSettings]):
    """Item-to-item co-occurrence: how often a product is in the same recent visit or order as a person's products.

    The score is the conditional probability of that, averaged over the person's products by recency.

    A product is in all of its own visits, so a person's own products come high unless the request leaves them out.
    """

    name = "co-occurrence"
    Settings = CooccurrenceSettings
    stored = ("popularity", "shares_of_visits")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Find each product's most frequent companions, with the time-decayed share of its visits that hold each."""
        self.popularity = popularity(graph)
        visits = visit_matrix(graph.histories)  # [visits, products]
        decay = np.maximum(np.exp2(-visit_ages(graph.histories, self.now) / self.settings.half_life), 1e-12)
        # The 1 added to a product's visits keeps a single old visit from counting as certainty.
        weighted = diags_array(1 / (decay @ visits + 1)) @ visits.T @ diags_array(decay)
        self.shares_of_visits = nearest(weighted.tocsr(), visits, self.settings.partners)  # [products, products]

    def sparse_scores(self, histories: Histories) -> csr_array:
        """Return the co-occurrence shares of each person's products, averaged by recency."""
        own = histories.matrix(np.maximum(strengths(histories, self.now, self.settings.half_life), 1e-12))
        return unit_rows(own, 1) @ self.shares_of_visits
