"""The most-popular baseline: the best-seller list."""

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.settings.section import Section
from cartgraph.models.base import Recommender
from cartgraph.models.interest import interaction_matrix, popularity


class Popular(Recommender[Section]):
    """Rank products by their number of buyers, the same for everyone. Views and carts break ties."""

    name = "popular"
    Settings = Section
    stored = ("standing",)

    def _fit(self, graph: Graph, training: FitOptions) -> None:
        """Score each product by the logarithm of its number of buyers."""
        buyers = interaction_matrix(graph.histories, graph.now, weights=(0, 0, 1)).sum(axis=0)
        self.standing = np.log1p(buyers + popularity(graph) / 2)

    def scores(self, histories: Histories) -> np.ndarray:
        """Return the same best-seller scores for every person."""
        return np.tile(self.standing, (len(histories), 1))
