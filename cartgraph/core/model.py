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
    """The options of one training run, as opposed to the model's hyperparameters."""

    seed: int = 0
    device: str = "cpu"  # auto, cpu or cuda
    sampler: Callable[[Graph], Sampler] | None = None  # None samples in memory
    calibrate: bool = False  # whether to do the extra work of calibrating `score`


@dataclass(frozen=True)
class CandidateFilter:
    """Which products a list may hold."""

    products: Ids | None = None  # None allows every product
    excluded: tuple[Pairs, ...] = ()  # products that particular people must not get


NO_FILTER = CandidateFilter()


@dataclass(frozen=True, eq=False)
class Ranking(Pairs):
    """Scored recommendation lists as (person, product) pairs, ordered by person and then from the best product down."""

    score: np.ndarray

    @property
    def rank(self) -> np.ndarray:
        """Each row's place in its list, from 1."""
        return rank_in_group(self.person) + 1

    def frame(self) -> pd.DataFrame:
        """Return the lists as a DataFrame of `customer_id`, `product_id`, `rank` and `score`."""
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

    def fit(self, graph: Graph, training: FitOptions) -> None:
        """Train the model on the graph's events and triples."""
        ...

    def top(self, histories: Histories, n: int, allowed: CandidateFilter = NO_FILTER) -> Ranking:
        """Return the best `n` allowed products for each person, or fewer if the model knows no more allowed ones."""
        ...

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """Return a score from 0 to 1 for each pair. Above 0.5, it looks more like a real pair than a random one."""
        ...

    def calibrate(self, histories: Histories, held_out: Pairs, seed: int) -> None:
        """Set the scale of `score` from real pairs that the model was not fitted on."""
        ...

    def product_vectors(self) -> np.ndarray | None:
        """Return a unit-length embedding for each of `products`, or None if the model has no embeddings."""
        ...

    def for_history(self, history: Histories, allowed: CandidateFilter = NO_FILTER) -> "Model":
        """Return the model that actually ranks the `allowed` products for the one person in `history`.

        Explanations use it. A model that chooses among sub-models returns the chosen one, and others return themselves.
        """
        ...

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        """Return the attention weights on one person's history when the model scores a product, heaviest first."""
        ...

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        """Return each signal's share in one person's score of a product, by the signal's name.

        The absolute values add up to 1, and a signal that lowers the score has a negative share.
        """
        ...

    def save(self, folder: Path) -> None:
        """Write the fitted model's files to `folder`."""
        ...
