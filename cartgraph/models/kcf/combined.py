"""KCF as a whole: a weighted sum of its five parts' scores."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
import torch

from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.model import FitOptions
from cartgraph.models.base import Recommender
from cartgraph.models.interest import interaction_matrix
from cartgraph.models.kcf.settings import KcfSettings, Part
from cartgraph.models.kcf.weight_search import best_weights, validation_split
from cartgraph.models.registry import make_model, restore_model

PARTS = get_args(Part)
OWN = "own products"  # eq. 4 for the person alone: how far to recommend again what they have touched
# A part whose scores spread less than this has only popularity's tie-breaks, which standardising must not amplify.
MIN_SPREAD = 1e-6


class Kcf(Recommender[KcfSettings]):
    """A linear ensemble of KCF's parts. The paper gives no weights, so they are chosen on held-out events."""

    name = "kcf"
    Settings = KcfSettings
    stored = ("weights",)

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        """Choose the parts' weights unless the settings give them, and fit the parts whose weight is not 0."""
        weights = {str(name): weight for name, weight in (self.settings.parts or {}).items()}
        weights = weights or self._choose_weights(graph, options)
        self._fit_parts(graph, options, [name for name in PARTS if weights.get(name)])
        self.weights = {name: weights.get(name, 0.0) for name in (*self.parts, OWN)}

    def _choose_weights(self, graph: Graph, options: FitOptions) -> dict[str, float]:
        """Choose the parts' weights on a validation split, or equal ones if the log is too small to split."""
        rest, targets = validation_split(graph, options.seed)
        if not len(targets.events) or not len(rest.events):
            return dict.fromkeys(PARTS, 1 / len(PARTS))
        self._fit_parts(rest, options, list(PARTS))
        weights = best_weights(self._signals, rest.histories.of(targets.people), targets, self.settings.weights)
        return dict(zip((*PARTS, OWN), weights.tolist(), strict=True))

    def _fit_parts(self, graph: Graph, options: FitOptions, names: list[str]) -> None:
        """Fit the named parts on this graph, each with its share of the settings, and keep them in `parts`."""
        self.parts = {}
        for name in names:
            own = set(make_model(name).Settings.model_fields)
            self.parts[name] = make_model(name, self.settings.model_dump(include=own))
            self.parts[name].fit(graph, replace(options, calibrate=False))

    def _signals(self, histories: Histories) -> torch.Tensor:
        """Return the scores that the ensemble weights, as a [parts + 1, people, products] tensor.

        Each part's scores are standardised per person. The last slice holds each person's own implicit ratings.
        """
        signals = torch.empty(len(self.parts) + 1, len(histories), len(self.products))
        for signal, part in zip(signals[:-1], self.parts.values(), strict=True):
            scores = torch.as_tensor(part.scores(histories))
            scores -= scores.mean(1, keepdim=True)
            spread = scores.norm(dim=1, keepdim=True) / len(self.products) ** 0.5
            torch.div(scores, spread.clamp(min=MIN_SPREAD), out=signal)
        own = interaction_matrix(histories, self.now, self.settings.half_life, self.settings.weights)
        signals[-1] = torch.from_numpy(own.toarray())
        return signals

    def scores(self, histories: Histories) -> torch.Tensor:
        """Return the weighted sum of the parts' standardised scores, as [people, products]."""
        return torch.tensordot(torch.tensor(list(self.weights.values())), self._signals(histories), dims=1)

    def shares(self, history: Histories, product: str) -> dict[str, float]:
        """Return each part's share of the weighted sum, for one person and product."""
        [row] = self.products.find([product])
        if row < 0:
            return super().shares(history, product)
        terms = self._signals(history.reindex(self.products))[:, 0, row].numpy() * list(self.weights.values())
        if not terms.any():
            return super().shares(history, product)
        return dict(zip(self.weights, (terms / np.abs(terms).sum()).tolist(), strict=True))

    def product_vectors(self) -> np.ndarray | None:
        """Return TransE's product embeddings, or None if that part is not used."""
        return self.parts["transe"].product_vectors() if "transe" in self.parts else None

    def state(self) -> dict[str, Any]:
        """Return what `restore` needs, with each part's state."""
        return super().state() | {"parts": {name: part.state() for name, part in self.parts.items()}}

    def restore(self, state: dict[str, Any]) -> None:
        """Rebuild the weights and the parts from what `state` returned."""
        super().restore(state)
        self.parts = {name: restore_model(part) for name, part in state["parts"].items()}
