"""The interface of a recommender model, and the types that go in and out of one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from cartgraph.core.data.array_ops import rank_in_group
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.sampling import Sampler


@dataclass(frozen=True)
class FitOptions:
    """How a model is fitted, as opposed to what it is."""

    seed: int = 0
    device: str = "cpu"  # auto, cpu or cuda
    sampler: Callable[[Graph], Sampler] | None = None  # None samples in memory
    calibrate: bool = False  # spend what it takes to put `score` on the calibrated scale


@dataclass(frozen=True)
class CandidateFilter:
    """Which products a list may hold."""

    products: Ids | None = None  # None allows every product
    excluded: tuple[Pairs, ...] = ()  # products that particular people must not get


NO_FILTER = CandidateFilter()


@dataclass(frozen=True, eq=False)
class Ranking(Pairs):
    """Lists, ordered by person and then from the best product down."""

    score: np.ndarray

    @property
    def rank(self) -> np.ndarray:
        """Each row's place in its list, from 1."""
        return rank_in_group(self.person) + 1

    def frame(self) -> pd.DataFrame:
        return super().frame().assign(rank=self.rank, score=self.score)


class AttentionWeight(NamedTuple):
    """One edge of a person's history, and its share of a model's attention."""

    product: str
    event: str  # view, cart or purchase
    weight: float


class Model(Protocol):
    """A recommender model. It keeps its own ids, and treats one that it never saw as new."""

    name: str
    products: Ids

    def fit(self, graph: Graph, training: FitOptions) -> None: ...

    def top(self, histories: Histories, n: int, allowed: CandidateFilter = NO_FILTER) -> Ranking:
        """The best `n` allowed products for each person; fewer only when it knows no more that are allowed."""
        ...

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """A score between 0 and 1 for each pair, above 0.5 when it looks more like a real pair than a random one."""
        ...

    def calibrate(self, histories: Histories, held_out: Pairs, seed: int) -> None:
        """Set the scale of `score` from real pairs that the model was not fitted on."""
        ...

    def product_vectors(self) -> np.ndarray | None:
        """A unit vector for each of `products`, if the model has them."""
        ...

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        """What the model attends to in one person's history when it scores a product, heaviest first."""
        ...

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        """Each signal's share in one person's score of a product. Their sizes add up to 1; a drag is negative."""
        ...

    def save(self, folder: Path) -> None: ...
