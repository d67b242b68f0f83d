"""The rankers. Each is the mean of LightGBM's trees and a small net."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import lightgbm
import numpy as np
import torch

from cartgraph.core.runtime.progress import spinner
from cartgraph.models.blend.features import Examples, Features, signal_of
from cartgraph.models.blend.mlp import MlpRanker
from cartgraph.models.blend.queries import RequestKind

FEWEST_LISTS = 100  # with fewer to learn from, the rule of thumb does better than trees
TREES = 80
PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.12,
    "num_leaves": 24,
    "min_data_in_leaf": 100,
    "lambda_l2": 10,
    "feature_fraction": 0.5,
    "extra_trees": True,
    "max_bin": 63,
    "bin_construct_sample_cnt": 30_000,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
# The trees start from this much of NACF's opinion. They see only short lists, so on their own they could not tell the
# unlikely from the hopeless.
NACF_SHARE = 0.3
USUAL_THUMB = 3  # about a candidate's mean score by the rule of thumb
# Whose ranker answers when a kind of request had too few examples for one of its own.
STAND_INS = {
    RequestKind.VISITOR: RequestKind.CUSTOMER,
    RequestKind.VISITOR_NEW: RequestKind.CUSTOMER_NEW,
    RequestKind.CUSTOMER_NEW: RequestKind.CUSTOMER,
}


@dataclass(frozen=True)
class Ranker:
    names: list[str]
    trees: lightgbm.Booster
    net: MlpRanker
    doubt: float  # the weight of the rule of thumb, which fades as there are more lists to learn from

    @classmethod
    def fit(cls, examples: Examples, seed: int) -> Self:
        features, doubt = examples.features, FEWEST_LISTS / examples.lists
        start = _start(features, doubt)
        data = lightgbm.Dataset(features.table, examples.right, weight=examples.weight, init_score=start)
        with spinner("Fitting a ranker"):
            trees = lightgbm.train(PARAMETERS | {"seed": seed, "num_threads": torch.get_num_threads()}, data, TREES)
            return cls(features.names, trees, MlpRanker.fit(examples, start, seed), doubt)

    def scores(self, features: Features) -> np.ndarray:
        features = features.named(self.names)
        return self._predict(features.table, raw_score=True) / 2 + self._smooth(features)

    def contributions(self, features: Features) -> dict[str, float]:
        """What each signal adds to the first candidate's score, beside a usual candidate's."""
        table, signals = features.named(self.names).table[:1], np.array(list(map(signal_of, self.names)))
        from_trees, found = self._predict(table, pred_contrib=True)[0, :-1] / 2, {}
        for signal in dict.fromkeys(signals.tolist()):
            # The rest of its part is what the score loses when its features take their medians.
            usual = np.where((signals == signal) & ~np.isnan(table), self.net.centre, table)
            whole, less = self._smooth(Features(self.names, np.concatenate([table, usual])))
            found[signal] = float(from_trees[signals == signal].sum() + whole - less)
        return {signal: value for signal, value in found.items() if value}

    def _smooth(self, features: Features) -> np.ndarray:
        return self.net.scores(features.table) / 2 + _start(features, self.doubt)

    def _predict(self, table: np.ndarray, **options: Any) -> np.ndarray:
        return np.asarray(self.trees.predict(table, num_threads=torch.get_num_threads(), **options))

    def state(self) -> dict[str, Any]:
        return vars(self) | {"trees": self.trees.model_to_string(), "net": vars(self.net)}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        return cls(
            state["names"], lightgbm.Booster(model_str=state["trees"]), MlpRanker(**state["net"]), state["doubt"]
        )


class Rankers:
    """A ranker for each kind of request, fitted when it is first needed: a backtest asks for only one."""

    def __init__(self, examples: Mapping[RequestKind, Sequence[Examples]], seed: int) -> None:
        self._examples, self._seed = examples, seed
        self._fitted: dict[RequestKind, Ranker | None] = {}

    def own(self, kind: RequestKind) -> Ranker | None:
        if kind not in self._fitted:
            parts = self._examples.get(kind)
            if parts and (examples := Examples.joined(parts)).lists >= FEWEST_LISTS:
                self._fitted[kind] = Ranker.fit(examples, self._seed)
            else:
                self._fitted[kind] = None
        return self._fitted[kind]

    def answering(self, kind: RequestKind) -> Ranker | None:
        return self.own(kind) or (self.answering(STAND_INS[kind]) if kind in STAND_INS else None)

    def state(self) -> dict[str, Any]:
        return {kind.name: ranker.state() for kind in RequestKind if (ranker := self.own(kind))}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        rankers = cls({}, 0)
        rankers._fitted = {RequestKind[name]: Ranker.restored(ranker) for name, ranker in state.items()}
        return rankers


def _start(features: Features, doubt: float) -> np.ndarray:
    """What the trees and the net learn to correct."""
    nacf = np.minimum(features.matching("nacf: log chance"), -3).sum(axis=1)
    return NACF_SHARE * nacf + doubt * (heuristic_score(features) - USUAL_THUMB)


def heuristic_score(features: Features) -> np.ndarray:
    """The score when there are no trees: how far the inputs agree, NACF above all, and the person's own interest."""
    agreement = np.fmin(features.matching("*: beside the best"), 1.5).mean(axis=1)
    nacf = np.minimum(features.matching("nacf: beside the best"), 1.5).sum(axis=1)
    own = np.log1p(4 * np.nan_to_num(features.matching("history: strength 60"))).sum(axis=1)
    return agreement + 2 * nacf + 5 * own
