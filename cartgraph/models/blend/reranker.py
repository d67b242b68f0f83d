"""The second stage of the blend: a reranker for each kind of request, and the explanation of its scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cartgraph.core.runtime.progress import spinner
from cartgraph.models.blend.features import Features, TrainingSet, signal_of
from cartgraph.models.blend.heuristic import heuristic_score, heuristic_terms
from cartgraph.models.blend.mlp import Mlp
from cartgraph.models.blend.queries import RequestKind
from cartgraph.models.nacf.model import TASTE

MIN_QUERIES = 30  # for a kind of request to get a network of its own
# The kinds whose rerankers answer, in order of preference, for a kind that had too few queries.
FALLBACKS = {
    RequestKind.CUSTOMER_NEW: (RequestKind.VISITOR_NEW, RequestKind.CUSTOMER),
    RequestKind.VISITOR: (RequestKind.CUSTOMER,),
    RequestKind.VISITOR_NEW: (RequestKind.CUSTOMER_NEW, RequestKind.CUSTOMER),
}
# What an explanation calls each signal.
SIGNAL_NAMES = {
    "nacf": TASTE,
    "next-nacf": "follows on from their latest products",
    "content": "resembles their products",
    "co-occurrence": "often goes with their products",
    "transitions": "often chosen next",
    "ease": "chosen by similar customers",
    "product": "popularity, trend and price",
    "person": "their habits and usual prices",
    "history": "they viewed or bought it before",
}


@dataclass(frozen=True)
class Reranker:
    """Scores candidates as the heuristic score plus an MLP's correction, if there was enough data to train one."""

    feature_names: list[str]
    mlp: Mlp | None = None

    @classmethod
    def fit(cls, data: TrainingSet, seed: int) -> Self:
        """Train an MLP to correct the heuristic score on this training set, and return the reranker."""
        with spinner("Fitting a reranker"):
            return cls(data.features.names, Mlp.fit(data, heuristic_score(data.features), seed))

    def scores(self, features: Features) -> np.ndarray:
        """Return each candidate's score."""
        correction = self.mlp.scores(features.select(self.feature_names).table) if self.mlp else 0
        return heuristic_score(features) + correction

    def attributions(self, features: Features) -> dict[str, float]:
        """Split the first candidate's score among the signals, by their plain names.

        The parts add up to the score less a constant, which is the same for every person and product.
        """
        parts = {signal: float(terms[0]) for signal, terms in heuristic_terms(features).items()}
        if self.mlp:
            learned = self.mlp.attributions(features.select(self.feature_names).table[0])
            for signal, part in zip(map(signal_of, self.feature_names), learned.tolist(), strict=True):
                parts[signal] = parts.get(signal, 0) + part
        return {SIGNAL_NAMES[signal]: part for signal, part in parts.items() if part}


class Rerankers:
    """A reranker for each kind of request. Each is fitted when it is first needed, since a backtest may need few."""

    def __init__(self, training_sets: Mapping[RequestKind, Sequence[TrainingSet]], seed: int) -> None:
        self._training_sets, self._seed = training_sets, seed
        self._fitted: dict[RequestKind, Reranker | None] = {}

    def for_kind(self, kind: RequestKind) -> Reranker:
        """Return this kind's own reranker, or else a fallback's, or else the heuristic alone."""
        return next(filter(None, map(self._own, (kind, *FALLBACKS.get(kind, ())))), Reranker([]))

    def only(self, kind: RequestKind) -> "Rerankers":
        """Return rerankers that use this kind's reranker for every kind of request."""
        rerankers = Rerankers({}, self._seed)
        rerankers._fitted = dict.fromkeys(RequestKind, self.for_kind(kind))
        return rerankers

    def _own(self, kind: RequestKind) -> Reranker | None:
        """Return this kind's own reranker, fitting it on first use, or None if it has too few training queries."""
        if kind not in self._fitted:
            parts = self._training_sets.get(kind)
            data = TrainingSet.joined(parts) if parts else None
            self._fitted[kind] = Reranker.fit(data, self._seed) if data and data.queries >= MIN_QUERIES else None
        return self._fitted[kind]

    def state(self) -> dict[str, Any]:
        """Fit any reranker that is still to be fitted, and return them all for saving."""
        fitted = {kind.name: reranker for kind in RequestKind if (reranker := self._own(kind))}
        return {name: {"features": one.feature_names, "mlp": vars(one.mlp)} for name, one in fitted.items()}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        """Rebuild the fitted rerankers from what `state` returned."""
        rerankers = cls({}, 0)
        for name, stored in state.items():
            rerankers._fitted[RequestKind[name]] = Reranker(stored["features"], Mlp(**stored["mlp"]))
        return rerankers
