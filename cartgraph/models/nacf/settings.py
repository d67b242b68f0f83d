"""The settings of `nacf`."""

from typing import Literal

from pydantic import Field

from cartgraph.core.sampling import Hop
from cartgraph.core.settings.section import Section
from cartgraph.models.interest import HalfLife

# Past the first hop only triples are walked, and a product seldom has more than this.
MOST_FACTS = 16


class NacfSettings(Section):
    dimension: int = Field(128, ge=1, le=1024)
    neighbours: int = Field(128, ge=1, le=10_000)  # K
    hops: int = Field(2, ge=1, le=8)
    attention: Literal["mean", "att"] = "att"
    candidate: float = Field(0.5, ge=0, le=1)  # the share of the attention that the candidate steers
    epochs: int = Field(40, ge=1)  # at most
    rate: float = Field(0.01, gt=0, le=1)
    temperature: float = Field(0.14, ge=0.01, le=10)
    dropout: float = Field(0.25, ge=0, lt=1)
    unsold: float = Field(0.15, ge=0, lt=1)  # how often a product must do without its own vector, as a new one does
    hidden: float = Field(0.5, gt=0, lt=1)  # the share of a customer's products that a step predicts from the rest
    forward: float = Field(0.8, ge=0, le=1)  # how often it predicts later visits from earlier ones instead
    negatives: int = Field(2048, ge=1)
    half_life: HalfLife = 45
    words: bool = True  # whether the words of a product's name count as attributes

    @property
    def steered(self) -> bool:
        """Whether the attention depends on the candidate."""
        return self.attention == "att" and self.candidate > 0

    @property
    def walk(self) -> list[Hop]:
        """From a customer to their products, and on through triples. Other customers have no vectors to bring."""
        facts = Hop(min(self.neighbours, MOST_FACTS), events=False, audiences=False)
        return [Hop(self.neighbours, audiences=False, facts=False)] + [facts] * (self.hops - 1)
