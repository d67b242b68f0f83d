"""What all models share: ranking, scoring pairs, calibration and saving. A model adds `_fit` and `scores`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch

from cartgraph.core.data import storage
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.errors import ModelError
from cartgraph.core.model import NO_FILTER, AttentionWeight, CandidateFilter, FitOptions, Ranking
from cartgraph.core.settings.section import Section
from cartgraph.models.selection import Barred, best
from cartgraph.models.validation import hold_out, logistic_scale, with_negatives

MODEL_FORMAT = 1
# People are scored in batches of about this many cells, so no customers-by-products array ever exists.
CELLS = {"cpu": 2**22, "cuda": 2**28}
FEWEST_PEOPLE = 64  # with fewer, a batch is spent on reading a large catalogue's vectors

S = TypeVar("S", bound=Section)


class Recommender(ABC, Generic[S]):
    """The one implementation of `core.model.Model`."""

    name: str
    Settings: type[S]
    # The attributes that `_fit` sets and `save` keeps: whatever `storage.save` takes.
    stored: ClassVar[tuple[str, ...]] = ()
    samples: ClassVar[bool] = False  # whether it uses `FitOptions.sampler` and `FitOptions.device`
    bytes_an_event: ClassVar[int] = 100  # at the peak of a backtest and a fit

    products: Ids
    now: int  # `Graph.now` at the fit

    def __init__(self, settings: S | None = None) -> None:
        self.settings = self.Settings() if settings is None else settings
        self.scale = [1.0, 0.0]  # slope and intercept from a raw score to the logit of `score`
        self.device = torch.device("cpu")  # where `scores` works

    @abstractmethod
    def _fit(self, graph: Graph, training: FitOptions) -> None: ...

    @abstractmethod
    def scores(self, histories: Histories) -> np.ndarray | torch.Tensor:
        """A new [people, products] array for one batch, whose events are rows of `self.products`."""

    def fit(self, graph: Graph, training: FitOptions) -> None:
        if training.calibrate and len(held_out := hold_out(graph, training.seed)):
            self._fit_on(rest := graph.without(held_out), training)
            self.calibrate(rest.histories.of(held_out.people), held_out, training.seed)
        self._fit_on(graph, training)

    def refit(self, graph: Graph, training: FitOptions) -> None:
        """Fit again, on the graph that the one just fitted was cut from. A model may keep work that still holds."""
        self.fit(graph, training)

    def update(self, graph: Graph, training: FitOptions) -> None:
        """Catch up with a graph that has grown a little since this model was fitted, and perhaps saved."""
        self.fit(graph, training)

    def _fit_on(self, graph: Graph, training: FitOptions) -> None:
        if not len(graph.events):
            raise ModelError("There are no events to learn from; load some with `cartgraph load events FILE`.")
        self.products, self.now = graph.products, graph.now
        self._fit(graph, training)

    def top(self, histories: Histories, n: int, allowed: CandidateFilter = NO_FILTER) -> Ranking:
        n = min(n, len(self.products))
        products, scores = [np.empty((0, n), np.int64)], [np.empty((0, n), np.float32)]
        for batch, barred in self._barred_batches(histories, allowed):
            values, rows = self._best(batch, barred, n)
            scores.append(values.cpu().numpy())
            products.append(rows.cpu().numpy())
        product, score = np.concatenate(products), np.concatenate(scores)
        if np.isnan(score).any() or np.isposinf(score).any():
            raise ModelError(f"The {self.name} model gave a score that is not a finite number; train it again.")
        person, place = np.nonzero(score > -np.inf)
        return Ranking(histories.people, self.products, person, product[person, place], score[person, place])

    def _best(self, batch: Histories, barred: Barred, n: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Scores and products, [people, n] each. A place that nothing may fill scores minus infinity."""
        return best(barred.strike(torch.as_tensor(self.scores(batch), dtype=torch.float32)), n)

    def _barred_batches(self, histories: Histories, allowed: CandidateFilter) -> Iterator[tuple[Histories, Barred]]:
        closed = np.zeros(len(self.products), bool)
        if allowed.products is not None:
            rows = self.products.rows_of(allowed.products)
            closed[:] = True
            closed[rows[rows >= 0]] = False
        known = [np.stack(pairs.known_in(histories.people, self.products)) for pairs in allowed.excluded]
        person, product = np.concatenate([np.empty((2, 0), np.int64), *known], axis=1)
        for batch, first, chosen in self._batches(histories, person):
            yield batch, Barred(closed, person[chosen] - first, product[chosen])

    def _batches(self, histories: Histories, person: np.ndarray) -> Iterator[tuple[Histories, int, np.ndarray]]:
        """Each batch, its first person, and the positions in `person` that fall within it."""
        order = np.argsort(person, kind="stable")
        ordered = person[order]
        size = max(CELLS[self.device.type] // max(self._width, 1), FEWEST_PEOPLE)
        for rows, batch in histories.reindex(self.products).batches(size):
            first, stop = np.searchsorted(ordered, [rows.start, rows.stop])
            yield batch, rows.start, order[first:stop]

    @property
    def _width(self) -> int:
        """How many products are scored for every person."""
        return len(self.products)

    def raw_score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """`score` before calibration."""
        histories = histories.of(candidates.people)
        person, product = candidates.rows_in(histories.people, self.products)
        found = np.empty(len(candidates))
        for batch, first, chosen in self._batches(histories, person):
            found[chosen] = self._pair_scores(batch, person[chosen] - first, product[chosen])
        return found

    def _pair_scores(self, batch: Histories, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """`person` is in order. An unknown product, row -1, scores as the person's median product does."""
        scores = torch.as_tensor(self.scores(batch), dtype=torch.float32).cpu().numpy()
        found, new = scores[person, product], product < 0
        if new.any():
            found[new] = np.median(scores, axis=1)[person[new]]
        return found

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        slope, intercept = self.scale
        return torch.from_numpy(slope * self.raw_score(histories, candidates) + intercept).sigmoid().numpy()

    def calibrate(self, histories: Histories, held_out: Pairs, seed: int) -> None:
        pairs, real = with_negatives(held_out, histories, self.products, seed)
        self.scale = logistic_scale(self.raw_score(histories, pairs), real)

    def product_vectors(self) -> np.ndarray | None:
        return None

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        return []

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        return {self.name: 1.0}

    def state(self) -> dict[str, Any]:
        """Everything that `restore` needs. A model made of others nests their states in its own."""
        learned = {name: getattr(self, name) for name in ("products", "now", "scale", *self.stored)}
        return {"name": self.name, "settings": self.settings.model_dump(mode="json"), **learned}

    def restore(self, state: dict[str, Any]) -> None:
        for name in ("products", "now", "scale", *self.stored):
            setattr(self, name, state[name])

    def save(self, folder: Path) -> None:
        storage.save(folder, "model", MODEL_FORMAT, self.state())


def as_shares(parts: dict[str, float]) -> dict[str, float]:
    """The same parts, largest first, scaled so that their sizes add up to 1."""
    total = sum(map(abs, parts.values())) or 1
    return {name: parts[name] / total for name in sorted(parts, key=lambda name: -abs(parts[name]))}
