"""The settings of `nacf`."""

from typing import Literal

from pydantic import Field

from cartgraph.core.sampling import Hop
from cartgraph.core.settings.section import Section
from cartgraph.models.interest import HalfLife

# Past the first hop only triples are walked, and a product seldom has more than this.
MAX_TRIPLES = 16


class NacfSettings(Section):
    """The hyperparameters of `nacf`. docs/models.md describes them."""

    objective: Literal["auto", "set", "next"] = "auto"  # predict a set of later products, or the very next one
    dimension: int = Field(128, ge=1, le=1024)
    neighbours: int = Field(128, ge=1, le=10_000)  # K
    hops: int = Field(2, ge=1, le=8)
    attention: Literal["mean", "att"] = "att"
    epochs: int = Field(40, ge=1)  # at most
    rate: float = Field(0.01, gt=0, le=1)
    temperature: float = Field(0.14, ge=0.01, le=10)
    dropout: float = Field(0.25, ge=0, lt=1)
    unsold: float = Field(0.15, ge=0, lt=1)  # how often training drops a product's id embedding, as if it were new
    hidden: float = Field(0.5, gt=0, lt=1)  # the share of a customer's products that a step predicts from the rest
    forward: float = Field(0.8, ge=0, le=1)  # how often it predicts later visits from earlier ones instead
    negatives: int = Field(2048, ge=1)
    half_life: HalfLife = 45
    words: bool = True  # whether the words of a product's name count as attributes

    @property
    def walk(self) -> list[Hop]:
        """The hops to sample: from a customer to their products, and on through triples alone."""
        triples = Hop(min(self.neighbours, MAX_TRIPLES), events=False, audiences=False)
        return [Hop(self.neighbours, audiences=False, facts=False)] + [triples] * (self.hops - 1)
