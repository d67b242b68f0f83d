"""The blend's inputs, fitted on one graph."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self, cast

import numpy as np

from cartgraph.core.graph import Graph
from cartgraph.core.model import Training
from cartgraph.core.vocabulary import UNDATED, VIEW
from cartgraph.models.base import Recommender
from cartgraph.models.baselines.ease import Ease
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.blend.signals import Alike, Next, by_visit
from cartgraph.models.blend.statistics import product_statistics
from cartgraph.models.kcf.item_knn import ItemKnn
from cartgraph.models.kcf.user_knn import UserKnn
from cartgraph.models.nacf.tuned import Nacf


@dataclass(frozen=True)
class Input:
    kind: type[Recommender[Any]]
    settings: dict[str, Any]
    candidates: int  # how many untouched products it puts forward
    by_visit: bool = False  # it learns from single orders and sessions, so it needs times
    needs_browsing: bool = False

    def suits(self, graph: Graph) -> bool:
        dated = graph.now != UNDATED
        return dated and bool((graph.events.kind == VIEW).any()) if self.needs_browsing else dated or not self.by_visit


class QuickNacf(Nacf):
    """The blend fits NACF once for every window, so it does without the last hundredths."""

    patience, ending = 3, 0.3


SESSION_NACF = {"dimension": 64, "epochs": 14, "temperature": 0.11, "half_life": 30, "hidden": 0.7, "neighbours": 16}
INPUTS = {
    "nacf": Input(QuickNacf, {}, 60),
    "ease": Input(Ease, {"products": 6000}, 30),
    "item-knn": Input(ItemKnn, {"half_life": 60}, 20),
    "user-knn": Input(UserKnn, {"half_life": 60}, 20),
    "alike": Input(Alike, {}, 20),
    "visit-ease": Input(Ease, {"products": 3000, "half_life": 45}, 30, by_visit=True),
    "visit-knn": Input(UserKnn, {"half_life": 45}, 20, by_visit=True),
    "visit-nacf": Input(QuickNacf, SESSION_NACF, 30, by_visit=True, needs_browsing=True),
    "next": Input(Next, {}, 10, needs_browsing=True),
}


@dataclass(frozen=True)
class Inputs:
    models: dict[str, Recommender[Any]]
    statistics: dict[str, np.ndarray]
    sold: np.ndarray  # whether each product has an event
    without: tuple[str, ...] = ()  # signals that an ablation leaves out

    @classmethod
    def fit(cls, graph: Graph, settings: BlendSettings, training: Training) -> Self:
        training, models = replace(training, calibrate=False), {}
        visits = cache(lambda: by_visit(graph))
        for name, one in INPUTS.items():
            if one.suits(graph):
                models[name] = _make(name, settings)
                # Neo4j holds customers, not visits, so those are sampled in memory.
                models[name].fit(*((visits(), replace(training, sampler=None)) if one.by_visit else (graph, training)))
        sold = np.bincount(graph.events.product, minlength=len(graph.products)) > 0
        return cls(models, product_statistics(graph), sold)

    def state(self) -> dict[str, Any]:
        models = {name: model.state() for name, model in self.models.items()}
        return {"models": models, "statistics": self.statistics, "sold": self.sold}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        models = {}
        for name, kept in state["models"].items():
            kind = INPUTS[name].kind
            models[name] = kind(kind.Settings(**kept["settings"]))
            models[name].restore(kept)
        return cls(models, state["statistics"], state["sold"])

    @property
    def nacf(self) -> Nacf:
        return cast(Nacf, self.models["nacf"])


def _make(name: str, settings: BlendSettings) -> Recommender[Any]:
    one = INPUTS[name]
    if one.kind is not QuickNacf:
        return one.kind(one.kind.Settings(**one.settings))
    # A second NACF is never larger or longer in training than the user's own.
    theirs = settings.nacf.model_dump()
    least = {key: min(theirs[key], one.settings.get(key, theirs[key])) for key in ("dimension", "epochs")}
    return QuickNacf(settings.nacf.model_copy(update=one.settings | least))
