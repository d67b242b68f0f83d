"""The settings of KCF's parts. `kcf` has them all."""

from typing import Annotated, Literal

from pydantic import Field

from cartgraph.core.settings.section import Section
from cartgraph.models.interest import HalfLife

Weight = Annotated[float, Field(ge=0, le=1000)]
Part = Literal["transe", "preference", "rules", "user-knn", "item-knn"]


class EventSettings(Section):
    """The weights of the three kinds of event."""

    # X, Y and Z of eq. 4
    view: Weight = 0.25
    cart: Weight = 0.5
    purchase: Weight = Field(1.0, gt=0)

    @property
    def weights(self) -> tuple[float, ...]:
        """The three weights, indexed by kind of event."""
        return self.view, self.cart, self.purchase


class PreferenceSettings(EventSettings):
    """The settings of `preference`: the events' weights, and their half-life in days or None for no decay."""

    half_life: HalfLife | None = None


class KnnSettings(PreferenceSettings):
    """The settings of `user-knn` and `item-knn`, which add the number of neighbours."""

    neighbours: int = Field(200, ge=1, le=5000)  # K of eq. 6 and 7


class RulesSettings(PreferenceSettings):
    """The settings of `rules`, which add the thresholds for mining association rules."""

    support: float = Field(0.001, gt=0, le=1)
    confidence: float = Field(0.1, ge=0, le=1)
    least_count: int = Field(2, ge=1)  # in a small log, any single transaction would pass `support`
    most_rules: int = Field(100, ge=1)  # from one category, in each transaction set


class TransESettings(EventSettings):
    """The settings of `transe`: the events' weights, the embedding's size and its training."""

    dimension: int = Field(64, ge=2, le=2048)
    epochs: int = Field(10, ge=1, le=10_000)
    rate: float = Field(0.1, gt=0, le=10)
    partners: int = Field(5, ge=0, le=100)  # also-bought and also-viewed triples derived for each product


class KcfSettings(KnnSettings, RulesSettings, TransESettings):
    """The settings of `kcf`: those of all its parts, and optionally each part's weight."""

    # Each part's weight. By default they are chosen on events set aside from the training graph.
    parts: dict[Part, Annotated[Weight, Field(gt=0)]] | None = Field(None, min_length=1)
