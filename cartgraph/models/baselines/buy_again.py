"""The buy-again baseline, also known as personal top frequency."""

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.core.settings.section import Section
from cartgraph.models.base import Recommender
from cartgraph.models.interest import HalfLife, popularity, strengths

# Popularity orders a person's equally strong products, and fills the list after them.
POPULARITY_SHARE = 0.01


class BuyAgainSettings(Section):
    """The settings of `buy-again`: the half-life of an event's weight in days, or None for no decay."""

    half_life: HalfLife | None = 60


class BuyAgain(Recommender[BuyAgainSettings]):
    """Rank a person's own products by time-decayed event count, and then all others by popularity."""

    name = "buy-again"
    Settings = BuyAgainSettings
    stored = ("popularity",)

    def _fit(self, graph: Graph, training: FitOptions) -> None:
        """Count each product's popularity, which is all that is learned."""
        self.popularity = popularity(graph)

    def scores(self, histories: Histories) -> np.ndarray:
        """Return [people, products]: above 1 for a person's own products, plus a little popularity for all."""
        own = histories.matrix(strengths(histories, self.now, self.settings.half_life))
        own.data = 1 + np.log1p(own.data)  # however old, an own product comes before any other
        return own.toarray() + POPULARITY_SHARE * self.popularity
