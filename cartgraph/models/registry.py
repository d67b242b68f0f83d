"""Models by name. Importing this module imports none of them."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cartgraph.core.errors import ModelError

if TYPE_CHECKING:
    from cartgraph.models.base import Recommender

DEFAULT_MODEL = "blend"
MODELS = {
    "blend": "blend.model:Blend",
    "nacf": "nacf.model:Nacf",
    "nacf-paper": "nacf.paper:NacfPaper",
    "kcf": "kcf.combined:Kcf",
    "transe": "kcf.transe:TransE",
    "preference": "kcf.preference:Preference",
    "rules": "kcf.rules:Rules",
    "user-knn": "kcf.user_knn:UserKnn",
    "item-knn": "kcf.item_knn:ItemKnn",
    "popular": "baselines.popular:Popular",
    "trending": "baselines.trending:Trending",
    "buy-again": "baselines.buy_again:BuyAgain",
    "co-occurrence": "baselines.cooccurrence:Cooccurrence",
    "tifu-knn": "baselines.tifu_knn:TifuKnn",
    "ease": "baselines.ease:Ease",
}


def make_model(name: str, settings: Mapping[str, Any] | None = None) -> "Recommender[Any]":
    """Return an unfitted model by name, with its settings checked."""
    if name not in MODELS:
        raise ModelError(f"There is no model called {name}; choose one of {', '.join(MODELS)}.")
    module, _, title = MODELS[name].partition(":")
    kind = getattr(import_module(f"cartgraph.models.{module}"), title)
    return kind(kind.Settings.checked(settings or {}, f"the settings of {name}"))


def restore_model(state: dict[str, Any]) -> "Recommender[Any]":
    """Rebuild the model whose `state()` this is."""
    if "routes" in state:
        from cartgraph.models.routing import RoutedModel

        return RoutedModel.from_state(state)
    model = make_model(state["name"], state["settings"])
    model.restore(state)
    return model


def load_model(folder: Path) -> "Recommender[Any]":
    """Open the model that `save` wrote to this folder."""
    from cartgraph.core.data import storage
    from cartgraph.models.base import MODEL_FORMAT
    from cartgraph.models.migrations import upgraded

    return restore_model(upgraded(storage.load(folder, "model", MODEL_FORMAT)))
