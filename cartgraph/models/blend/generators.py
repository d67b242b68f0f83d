"""The blend's candidate generators: which models they are, and fitting them together on one graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from cartgraph.core.data.graph import Graph
from cartgraph.core.model import FitOptions
from cartgraph.core.runtime.progress import progress
from cartgraph.core.vocabulary import UNDATED
from cartgraph.models.base import Recommender
from cartgraph.models.baselines.ease import Ease
from cartgraph.models.blend.generator_models import (
    BlendNacf,
    ContentBased,
    CooccurrenceAboveChance,
    MarkovTransitions,
)
from cartgraph.models.blend.product_features import product_features
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.nacf.batch_sampler import examples_per_epoch
from cartgraph.models.nacf.model import is_sequential

# Of a larger catalogue, the dense generators score only so many of the most popular products for everyone. The rest
# are found through the sparse generators and a person's own history, and are then scored like any other.
HEAD = 16_384
UNSOLD_POOL = 2048  # the most promising unsold products, among which their quota is sought
# An epoch of a large shop has many steps, so a NACF stops once it has seen about this many examples.
MAX_EXAMPLES = {"set": 1_200_000, "next": 2_400_000}


@dataclass(frozen=True)
class GeneratorSpec:
    """One candidate generator: its model and settings, and the logs that it suits."""

    model: type[Recommender[Any]]
    settings: dict[str, Any]
    candidates: int  # how many untouched products it proposes
    suits: Callable[[Graph], bool] = lambda graph: True


NEXT_NACF = {"objective": "next", "dimension": 64, "epochs": 8, "rate": 0.025, "temperature": 0.1, "negatives": 1024}
GENERATORS = {
    "nacf": GeneratorSpec(BlendNacf, {"objective": "set"}, 60),
    "next-nacf": GeneratorSpec(BlendNacf, NEXT_NACF, 40, is_sequential),
    "content": GeneratorSpec(ContentBased, {}, 20),
    "co-occurrence": GeneratorSpec(CooccurrenceAboveChance, {}, 20),
    "transitions": GeneratorSpec(MarkovTransitions, {}, 10, is_sequential),
    "ease": GeneratorSpec(Ease, {"products": 6000}, 30, lambda graph: graph.now == UNDATED),
}


@dataclass(frozen=True)
class CandidateGenerators:
    """The blend's fitted candidate generators by name, and the product features, all from one graph."""

    models: dict[str, Recommender[Any]]
    product_features: dict[str, np.ndarray]

    @classmethod
    def fit(
        cls,
        graph: Graph,
        settings: BlendSettings,
        options: FitOptions,
        earlier: Self | None = None,
        updating: bool = False,
    ) -> Self:
        """Fit the generators that suit this log, and return them.

        Those that `earlier` has are warm-started in place: by their `update` if `updating`, and otherwise by `refit`.
        """
        options, models = replace(options, calibrate=False), {}
        suited = {name: spec for name, spec in GENERATORS.items() if spec.suits(graph)}
        with progress("Fitting the candidate generators", len(suited)) as advance:
            # The quick ones first, since NACF shows its own progress.
            for name, spec in reversed(suited.items()):
                fitted = earlier.models.get(name) if earlier else None
                models[name] = fitted or _unfitted(spec, settings, graph)
                learn = models[name].fit if fitted is None else fitted.update if updating else fitted.refit
                learn(graph, options)
                advance(1)
        attributes = cast(ContentBased, models["content"]).attributes
        return cls({name: models[name] for name in suited}, product_features(graph, attributes))

    @property
    def nacf(self) -> BlendNacf:
        """The NACF that is trained with the "set" objective, which every blend has."""
        return cast(BlendNacf, self.models["nacf"])

    @cached_property
    def is_sold(self) -> np.ndarray:
        """Whether each product has an event."""
        return self.product_features["unsold"] == 0

    @cached_property
    def trending(self) -> np.ndarray:
        """The products' rows in descending order of this week's popularity, with the unsold ones last."""
        return np.lexsort((-self.product_features["popularity 7"], ~self.is_sold))

    @cached_property
    def by_audience(self) -> np.ndarray:
        """The products' rows in descending order of how many people ever touched them, with the unsold ones last."""
        return np.lexsort((-self.product_features["audience"], ~self.is_sold))

    @cached_property
    def _by_popularity(self) -> np.ndarray:
        """The products' rows in descending order of recent plus overall popularity, with the unsold ones last."""
        return np.lexsort((-self.product_features["popularity 30"] - self.product_features["audience"], ~self.is_sold))

    @cached_property
    def head(self) -> np.ndarray:
        """The sorted rows of the HEAD most popular products, which the dense generators score for everyone."""
        return np.sort(self._by_popularity[:HEAD])

    def pool(self, excluded: np.ndarray) -> np.ndarray | None:
        """Choose the products that the dense generators search, given a mask of the `excluded` products.

        Returns None if they should search `head`, the most popular products, as usual. If the mask removes most of
        those and allows others, returns the sorted rows of the most popular allowed products instead.
        """
        if excluded[self.head].mean() <= 0.5 or excluded[self._by_popularity[HEAD:]].all():
            return None
        return np.sort(self._by_popularity[~excluded[self._by_popularity]][:HEAD])

    def unsold_pool(self, excluded: np.ndarray) -> np.ndarray:
        """Return the sorted rows of up to UNSOLD_POOL products that have no events and are not in the mask `excluded`.

        They are those with the highest popularity, as imputed from their attributes.
        """
        unsold = self._by_popularity[np.count_nonzero(self.is_sold) :]
        return np.sort(unsold[~excluded[unsold]][:UNSOLD_POOL])

    def state(self) -> dict[str, Any]:
        """Return what `restored` needs, for saving."""
        models = {name: model.state() for name, model in self.models.items()}
        return {"models": models, "product_features": self.product_features}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        """Rebuild the generators from what `state` returned."""
        models = {}
        for name, stored in state["models"].items():
            model = GENERATORS[name].model
            models[name] = model(model.Settings(**stored["settings"]))
            models[name].restore(stored)
        return cls(models, state["product_features"])


def _unfitted(spec: GeneratorSpec, settings: BlendSettings, graph: Graph) -> Recommender[Any]:
    """Return an unfitted generator. A NACF takes the user's settings, whose dimension and epochs are upper limits."""
    if spec.model is not BlendNacf:
        return spec.model(spec.model.Settings(**spec.settings))
    nacf = settings.nacf.model_copy(update=spec.settings)
    affordable_epochs = max(MAX_EXAMPLES[nacf.objective] // (examples_per_epoch(graph, nacf) + 1), 3)
    limits = {
        "dimension": min(nacf.dimension, settings.nacf.dimension),
        "epochs": min(nacf.epochs, settings.nacf.epochs, affordable_epochs),
    }
    return BlendNacf(nacf.model_copy(update=limits))
