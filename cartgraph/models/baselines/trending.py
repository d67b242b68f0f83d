"""The trending baseline: time-decayed popularity."""

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.settings.section import Section
from cartgraph.models.base import Recommender
from cartgraph.models.interest import HalfLife, popularity, with_ties_broken


class TrendingSettings(Section):
    half_life: HalfLife = 7


class Trending(Recommender[TrendingSettings]):
    """Rank products by their recent views, carts and purchases, the same for everyone."""

    name = "trending"
    Settings = TrendingSettings
    stored = ("standing",)

    def _fit(self, graph: Graph, training: FitOptions) -> None:
        self.standing = with_ties_broken(popularity(graph, self.settings.half_life), popularity(graph))

    def scores(self, histories: Histories) -> np.ndarray:
        return np.tile(self.standing, (len(histories), 1))
