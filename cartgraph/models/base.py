"""The base class of all models: batched ranking, pair scoring, calibration and saving."""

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
from cartgraph.models.selection import Mask, top_k
from cartgraph.models.validation import hold_out, logistic_scale, with_negatives

MODEL_FORMAT = 2
# People are scored in batches of about this many cells, so no customers-by-products array ever exists.
SCORES_PER_BATCH = {"cpu": 2**22, "cuda": 2**28}
MIN_BATCH_SIZE = 64  # with fewer, a batch is spent on reading a large catalogue's vectors

S = TypeVar("S", bound=Section)


class Recommender(ABC, Generic[S]):
    """The base class that implements `core.model.Model`: fitting, top-n ranking, pair scoring and saving.

    A subclass supplies `_fit` and `scores`, and names the attributes to save in `stored`.
    """

    name: str
    Settings: type[S]
    # The attributes that `_fit` sets and `save` keeps: whatever `storage.save` takes.
    stored: ClassVar[tuple[str, ...]] = ()
    samples: ClassVar[bool] = False  # whether it uses `FitOptions.sampler` and `FitOptions.device`
    bytes_an_event: ClassVar[int] = 100  # peak memory for each event, in a backtest or a fit

    products: Ids
    now: int  # `Graph.now` at the fit

    def __init__(self, settings: S | None = None) -> None:
        self.settings = self.Settings() if settings is None else settings
        self.scale = [1.0, 0.0]  # slope and intercept from a raw score to the logit of `score`
        self.device = torch.device("cpu")  # where `scores` works

    @abstractmethod
    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Learn from the graph, and set the attributes named in `stored`. `products` and `now` are set already."""

    @abstractmethod
    def scores(self, histories: Histories) -> np.ndarray | torch.Tensor:
        """Return a new [people, products] array for one batch, whose events are rows of `self.products`."""

    def fit(self, graph: Graph, options: FitOptions) -> None:
        """Fit the model on the graph.

        With `options.calibrate`, first fit it without some held-out pairs, and fit Platt scaling on their scores.
        """
        if options.calibrate and len(held_out := hold_out(graph, options.seed)):
            self._fit_on(rest := graph.without(held_out), options)
            self.calibrate(rest.histories.of(held_out.people), held_out, options.seed)
        self._fit_on(graph, options)

    def refit(self, graph: Graph, options: FitOptions) -> None:
        """Fit on the whole graph straight after a backtest's fit on part of it. A subclass may warm-start."""
        self.fit(graph, options)

    def update(self, graph: Graph, options: FitOptions) -> None:
        """Fit incrementally on a graph that has grown a little since this model was fitted, and perhaps saved."""
        self.fit(graph, options)

    def _fit_on(self, graph: Graph, options: FitOptions) -> None:
        """Record the graph's products and time, and call `_fit`. Raise if the graph has no events."""
        if not len(graph.events):
            raise ModelError("There are no events to learn from; load some with `cartgraph load events FILE`.")
        self.products, self.now = graph.products, graph.now
        self._fit(graph, options)

    def top(self, histories: Histories, n: int, allowed: CandidateFilter = NO_FILTER) -> Ranking:
        """Return the best `n` allowed products for each person, scoring the people in batches."""
        n = min(n, len(self.products))
        products, scores = [np.empty((0, n), np.int64)], [np.empty((0, n), np.float32)]
        for batch, mask in self._masked_batches(histories, allowed):
            values, rows = self._top_of_batch(batch, mask, n)
            scores.append(values.cpu().numpy())
            products.append(rows.cpu().numpy())
        product, score = np.concatenate(products), np.concatenate(scores)
        if np.isnan(score).any() or np.isposinf(score).any():
            raise ModelError(f"The {self.name} model gave a score that is not a finite number; train it again.")
        person, place = np.nonzero(score > -np.inf)
        return Ranking(histories.people, self.products, person, product[person, place], score[person, place])

    def _top_of_batch(self, batch: Histories, mask: Mask, n: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Return one batch's top scores and products, [people, n] each. An unfilled place scores minus infinity."""
        return top_k(mask.apply(torch.as_tensor(self.scores(batch), dtype=torch.float32)), n)

    def _masked_batches(self, histories: Histories, allowed: CandidateFilter) -> Iterator[tuple[Histories, Mask]]:
        """Split the histories into batches, each with its part of the filter as a `Mask`."""
        excluded_products = np.zeros(len(self.products), bool)
        if allowed.products is not None:
            rows = self.products.rows_of(allowed.products)
            excluded_products[:] = True
            excluded_products[rows[rows >= 0]] = False
        known = [np.stack(pairs.known_in(histories.people, self.products)) for pairs in allowed.excluded]
        person, product = np.concatenate([np.empty((2, 0), np.int64), *known], axis=1)
        for batch, first, chosen in self._batches(histories, person):
            yield batch, Mask(excluded_products, person[chosen] - first, product[chosen])

    def _batches(self, histories: Histories, person: np.ndarray) -> Iterator[tuple[Histories, int, np.ndarray]]:
        """Split the histories into batches of people, and find the pairs that belong to each batch.

        `person` holds the person's row for each of some pairs. Yields each batch, the row of its first person, and the
        positions in `person` of its pairs.
        """
        order = np.argsort(person, kind="stable")
        ordered = person[order]
        size = max(SCORES_PER_BATCH[self.device.type] // max(self._width, 1), MIN_BATCH_SIZE)
        for rows, batch in histories.reindex(self.products).batches(size):
            first, stop = np.searchsorted(ordered, [rows.start, rows.stop])
            yield batch, rows.start, order[first:stop]

    @property
    def _width(self) -> int:
        """How many products are scored for every person, which sets the batch size."""
        return len(self.products)

    def raw_score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """Return each pair's score before calibration."""
        histories = histories.of(candidates.people)
        person, product = candidates.rows_in(histories.people, self.products)
        found = np.empty(len(candidates))
        for batch, first, chosen in self._batches(histories, person):
            found[chosen] = self._pair_scores(batch, person[chosen] - first, product[chosen])
        return found

    def _pair_scores(self, batch: Histories, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Score pairs sorted by person. An unknown product, row -1, gets the person's median score."""
        scores = torch.as_tensor(self.scores(batch), dtype=torch.float32).cpu().numpy()
        found, new = scores[person, product], product < 0
        if new.any():
            found[new] = np.median(scores, axis=1)[person[new]]
        return found

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """Return each pair's calibrated score, between 0 and 1."""
        slope, intercept = self.scale
        return torch.from_numpy(slope * self.raw_score(histories, candidates) + intercept).sigmoid().numpy()

    def calibrate(self, histories: Histories, held_out: Pairs, seed: int) -> None:
        """Fit Platt scaling on held-out pairs and as many random negatives."""
        pairs, real = with_negatives(held_out, histories, self.products, seed)
        self.scale = logistic_scale(self.raw_score(histories, pairs), real)

    def product_vectors(self) -> np.ndarray | None:
        """Return the products' embeddings as unit rows, or None if the model has none."""
        return None

    def for_history(self, history: Histories, allowed: CandidateFilter = NO_FILTER) -> "Recommender[Any]":
        """Return the model that ranks the `allowed` products for the one person of `history`.

        By default that is this model. One that scores different requests differently returns the part that applies.
        """
        return self

    def attention(self, history: Histories, product: str) -> list[AttentionWeight]:
        """Return the attention weights over one person's events. It is empty for a model without attention."""
        return []

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        """Explain one person's score for a product, as the share that each named component contributes.

        By default the model is the only component, with a share of 1.
        """
        return {self.name: 1.0}

    def state(self) -> dict[str, Any]:
        """Return everything that `restore` needs. A model made of others nests their states in its own."""
        learned = {name: getattr(self, name) for name in ("products", "now", "scale", *self.stored)}
        return {"name": self.name, "settings": self.settings.model_dump(mode="json"), **learned}

    def restore(self, state: dict[str, Any]) -> None:
        """Set the learned attributes from what `state` returned."""
        for name in ("products", "now", "scale", *self.stored):
            setattr(self, name, state[name])

    def save(self, folder: Path) -> None:
        """Write the fitted model to a folder, from which `registry.load_model` reads it."""
        storage.save(folder, "model", MODEL_FORMAT, self.state())


def as_shares(parts: dict[str, float]) -> dict[str, float]:
    """Return the parts, largest first, scaled so that their absolute values add up to 1."""
    total = sum(map(abs, parts.values())) or 1
    return {name: parts[name] / total for name in sorted(parts, key=lambda name: -abs(parts[name]))}
