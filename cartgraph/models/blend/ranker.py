"""One LightGBM ranker: the examples that it learns from, and its scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import lightgbm
import numpy as np
import torch

from cartgraph.models.blend.opinions import Features, signal_of

FEWEST_LISTS = 100  # with fewer to learn from, the rule of thumb does better than trees
TREES = 100
PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.1,
    "num_leaves": 24,
    "min_data_in_leaf": 100,
    "lambda_l2": 10,
    "feature_fraction": 0.5,
    "extra_trees": True,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
# The trees start from this much of NACF's opinion. They see only short lists, so on their own they could not tell the
# unlikely from the hopeless.
NACF_SHARE = 0.3


@dataclass(frozen=True)
class Examples:
    """Candidates from lists that hold an answer."""

    features: Features
    right: np.ndarray  # whether each is an answer
    hits: np.ndarray  # how many answers its list holds


@dataclass(frozen=True)
class Ranker:
    names: list[str]
    trees: lightgbm.Booster
    usual_start: float

    @classmethod
    def fit(cls, parts: Sequence[Examples], seed: int, without: tuple[str, ...] = ()) -> Self | None:
        # An earlier window has other features if the shop's views or times began after it.
        parts = [part for part in parts if part.features.names == parts[-1].features.names]
        if sum((part.right / part.hits).sum() for part in parts) < FEWEST_LISTS:
            return None
        right, hits = np.concatenate([part.right for part in parts]), np.concatenate([part.hits for part in parts])
        table = np.concatenate([part.features.table for part in parts])
        features = Features(parts[0].features.names, table).without(without)
        start = _start(features)
        # A long order says more than a short one, but not in proportion.
        data = lightgbm.Dataset(features.table, right, weight=hits**-0.5, init_score=start)
        parameters = PARAMETERS | {"seed": seed, "num_threads": torch.get_num_threads()}
        return cls(features.names, lightgbm.train(parameters, data, TREES), float(start.mean()))

    def scores(self, features: Features) -> np.ndarray:
        return self._predict(features, raw_score=True) + _start(features)

    def contributions(self, features: Features) -> dict[str, float]:
        """What each signal adds to the first candidate's score, beside the mean candidate's."""
        found: defaultdict[str, float] = defaultdict(float, nacf=_start(features)[0] - self.usual_start)
        for name, value in zip(self.names, self._predict(features, pred_contrib=True)[0], strict=False):
            found[signal_of(name)] += value
        return {signal: float(value) for signal, value in found.items() if value}

    def _predict(self, features: Features, **options: Any) -> np.ndarray:
        table = features.table
        if features.names != self.names:  # views or times began after the part practised on
            table = table[:, [features.names.index(name) for name in self.names]]
        return np.asarray(self.trees.predict(table, num_threads=torch.get_num_threads(), **options))

    def state(self) -> dict[str, Any]:
        return {"names": self.names, "trees": self.trees.model_to_string(), "usual_start": self.usual_start}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        return cls(state["names"], lightgbm.Booster(model_str=state["trees"]), state["usual_start"])


def _start(features: Features) -> np.ndarray:
    return NACF_SHARE * np.minimum(features.matching("nacf: log chance"), -3).sum(axis=1)


def rule_of_thumb(features: Features) -> np.ndarray:
    """The score when there are no trees: how far the inputs agree, NACF above all, and the person's own interest."""
    agreement = np.minimum(features.matching("*: beside the best"), 1.5).mean(axis=1)
    nacf = np.minimum(features.matching("nacf: beside the best"), 1.5).sum(axis=1)
    own = np.log1p(4 * np.nan_to_num(features.matching("history: strength 60"))).sum(axis=1)
    return agreement + 2 * nacf + 5 * own
