"""The trending baseline: time-decayed popularity."""

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.settings.section import Section
from cartgraph.models.base import Recommender
from cartgraph.models.interest import HalfLife, popularity, with_ties_broken


class TrendingSettings(Section):
    """The settings of `trending`: the half-life of an event's weight, in days."""

    half_life: HalfLife = 7


class Trending(Recommender[TrendingSettings]):
    """Rank products by their recent views, carts and purchases, the same for everyone."""

    name = "trending"
    Settings = TrendingSettings
    stored = ("standing",)

    def _fit(self, graph: Graph, training: FitOptions) -> None:
        """Score each product by its time-decayed popularity, with all-time popularity breaking ties."""
        self.standing = with_ties_broken(popularity(graph, self.settings.half_life), popularity(graph))

    def scores(self, histories: Histories) -> np.ndarray:
        """Return the same trending scores for every person."""
        return np.tile(self.standing, (len(histories), 1))
