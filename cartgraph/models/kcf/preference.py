"""KCF's preference score (section 3.3)."""

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.model import FitOptions
from cartgraph.models.base import Recommender
from cartgraph.models.interest import interaction_matrix, popularity
from cartgraph.models.kcf.facts import rows_for, segments
from cartgraph.models.kcf.settings import PreferenceSettings
from cartgraph.models.nearest import unit_rows

# The weight of overall popularity, and also of popularity in the person's segments. Both stay below one own view.
POPULARITY_WEIGHT = 0.1


class Preference(Recommender[PreferenceSettings]):
    """Ranks by the person's own weighted events (eq. 4), then by popularity overall and in their segments."""

    name = "preference"
    Settings = PreferenceSettings
    stored = ("popularity", "customers", "segments", "favourites")

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Count each product's popularity, overall and within each customer segment."""
        half_life, weights = self.settings.half_life, self.settings.weights
        self.popularity = popularity(graph, half_life, weights)
        member = segments(graph)
        segmented = np.diff(member.indptr) > 0
        self.customers, self.segments = Ids(graph.customers[segmented]), unit_rows(member[segmented], order=1)
        self.favourites = (member.T @ interaction_matrix(graph.histories, self.now, half_life, weights)).tocsr().log1p()
        # Against the largest of all, so that a segment of three customers has little say.
        self.favourites.data /= self.favourites.data.max(initial=0)

    def scores(self, histories: Histories) -> np.ndarray:
        """Return each person's own ratings, plus a little of their segments' and of overall popularity."""
        own = interaction_matrix(histories, self.now, self.settings.half_life, self.settings.weights)  # eq. 4
        peers = rows_for(histories.people, self.customers, self.segments) @ self.favourites
        return (own + POPULARITY_WEIGHT * peers).toarray() + POPULARITY_WEIGHT * self.popularity
