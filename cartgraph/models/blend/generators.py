"""The blend's inputs, fitted on one graph."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal, Self, cast

import numpy as np
from scipy.sparse import csr_array, diags_array

from cartgraph.core.data.graph import Graph
from cartgraph.core.model import FitOptions
from cartgraph.core.runtime.progress import progress
from cartgraph.core.vocabulary import UNDATED, VIEW
from cartgraph.models.base import Recommender
from cartgraph.models.baselines.ease import Ease
from cartgraph.models.blend.product_features import product_statistics
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.blend.signals import ContentBased, Cooccurrence, MarkovTransitions, by_visit
from cartgraph.models.kcf.item_knn import ItemKnn
from cartgraph.models.kcf.user_knn import UserKnn
from cartgraph.models.nacf.model import Nacf
from cartgraph.models.nearest import largest

# Of a larger catalogue, NACF and `alike` search only so many of the most popular products. The rest are found through
# the sparse inputs and a person's own history, and are then scored like any other.
HEAD = 16_384
# An epoch of a large shop has many steps, so NACF stops once it has seen about this many histories.
MOST_HISTORIES = 1_200_000


@dataclass(frozen=True)
class GeneratorSpec:
    kind: type[Recommender[Any]]
    settings: dict[str, Any]
    candidates: int  # how many untouched products it puts forward
    needs: Literal["nothing", "no times", "times", "views"] = "nothing"  # of the log; views need times too
    by_visit: bool = False  # it learns from single orders and sessions

    def suits(self, graph: Graph) -> bool:
        dated = graph.now != UNDATED
        browsed = dated and bool((graph.events.kind == VIEW).any())
        return {"nothing": True, "no times": not dated, "times": dated, "views": browsed}[self.needs]


class QuickNacf(Nacf):
    """The blend fits NACF once for every window, so it does without the last hundredths."""

    patience, ending = 3, 0.3


class QuickItemKnn(ItemKnn):
    """A best seller is among the neighbours of most of a large catalogue, and says little of any of it."""

    def _fit(self, graph: Graph, options: FitOptions) -> None:
        super()._fit(graph, options)
        self.similar = largest(self.similar, 1000)


class QuickUserKnn(UserKnn):
    """Someone with one product is the nearest neighbour of all who share it, and has nothing to suggest to them."""

    def _audiences(self, profiles: csr_array) -> csr_array:
        return largest((diags_array(np.diff(profiles.indptr) > 1, dtype=np.float32) @ profiles).T.tocsr(), 500)


SESSION_NACF = {"dimension": 64, "epochs": 14, "temperature": 0.11, "half_life": 30, "hidden": 0.7, "neighbours": 16}
GENERATORS = {
    "nacf": GeneratorSpec(QuickNacf, {}, 60),
    "ease": GeneratorSpec(Ease, {"products": 6000}, 30, "no times"),
    "item-knn": GeneratorSpec(QuickItemKnn, {"half_life": 60}, 20),
    "user-knn": GeneratorSpec(QuickUserKnn, {"half_life": 60}, 20),
    "alike": GeneratorSpec(ContentBased, {}, 20),
    "partners": GeneratorSpec(Cooccurrence, {}, 20),
    "visit-ease": GeneratorSpec(Ease, {"products": 3000, "half_life": 45}, 30, "times", by_visit=True),
    "visit-knn": GeneratorSpec(QuickUserKnn, {"half_life": 45}, 20, "times", by_visit=True),
    "visit-nacf": GeneratorSpec(QuickNacf, SESSION_NACF, 30, "views", by_visit=True),
    "next": GeneratorSpec(MarkovTransitions, {}, 10, "views"),
}


@dataclass(frozen=True)
class CandidateGenerators:
    models: dict[str, Recommender[Any]]
    statistics: dict[str, np.ndarray]
    sold: np.ndarray  # whether each product has an event

    @classmethod
    def fit(
        cls,
        graph: Graph,
        settings: BlendSettings,
        options: FitOptions,
        earlier: Self | None = None,
        updating: bool = False,
    ) -> Self:
        """The models of `earlier` go on from where they are, by `update` or else `refit`, and are used up."""
        options, models = replace(options, calibrate=False), {}
        visits = cache(lambda: by_visit(graph))
        suited = {name: one for name, one in GENERATORS.items() if one.suits(graph)}
        with progress("Fitting the candidate generators", len(suited)) as advance:
            # The quick ones first, since NACF shows its own progress.
            for name, one in reversed(suited.items()):
                known = earlier.models.get(name) if earlier else None
                models[name] = known or _make(name, settings, graph)
                learn = models[name].fit if known is None else known.update if updating else known.refit
                # Neo4j holds customers, not visits, so those are sampled in memory.
                learn(*((visits(), replace(options, sampler=None)) if one.by_visit else (graph, options)))
                advance(1)
        sold = np.bincount(graph.events.product, minlength=len(graph.products)) > 0
        return cls({name: models[name] for name in suited}, product_statistics(graph), sold)

    @cached_property
    def chart(self) -> np.ndarray:
        """The products, from the one that draws most people now."""
        return np.argsort(-self.statistics["popularity 7"], kind="stable")

    @cached_property
    def _by_fame(self) -> np.ndarray:
        return np.argsort(-self.statistics["popularity 30"] - self.statistics["audience"], kind="stable")

    @cached_property
    def head(self) -> np.ndarray:
        """The products that are scored for everyone, in order."""
        return np.sort(self._by_fame[:HEAD])

    def pool(self, excluded_products: np.ndarray) -> np.ndarray | None:
        """The products to search instead, in order, if a filter closes most of the head and leaves others."""
        if excluded_products[self.head].mean() <= 0.5 or excluded_products[self._by_fame[HEAD:]].all():
            return None
        return np.sort(self._by_fame[~excluded_products[self._by_fame]][:HEAD])

    def state(self) -> dict[str, Any]:
        models = {name: model.state() for name, model in self.models.items()}
        return {"models": models, "statistics": self.statistics, "sold": self.sold}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        models = {}
        for name, kept in state["models"].items():
            kind = GENERATORS[name].kind
            models[name] = kind(kind.Settings(**kept["settings"]))
            models[name].restore(kept)
        return cls(models, state["statistics"], state["sold"])

    @property
    def nacf(self) -> Nacf:
        return cast(Nacf, self.models["nacf"])


def _make(name: str, settings: BlendSettings, graph: Graph) -> Recommender[Any]:
    one = GENERATORS[name]
    if one.kind is not QuickNacf:
        return one.kind(one.kind.Settings(**one.settings))
    # A second NACF is never larger or longer in training than the user's own.
    theirs = settings.nacf.model_dump()
    least = {key: min(theirs[key], one.settings.get(key, theirs[key])) for key in ("dimension", "epochs")}
    histories = np.count_nonzero(np.diff(graph.histories.starts) > 1)
    least["epochs"] = min(least["epochs"], max(MOST_HISTORIES // (int(histories) + 1), 3))
    return QuickNacf(settings.nacf.model_copy(update=one.settings | least))
