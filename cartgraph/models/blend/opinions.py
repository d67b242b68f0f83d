"""What the blend's inputs think of one batch of people: its candidates, and their features."""

import math
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import torch

from cartgraph.core.histories import Histories
from cartgraph.models.base import Barred
from cartgraph.models.blend.habits import Habits
from cartgraph.models.blend.inputs import INPUTS, Inputs
from cartgraph.models.nacf.tuned import Nacf

# Candidates from what sells now, and from a person's own products, for a list as long as TRENDING or shorter.
TRENDING, OWN = 20, 150


def signal_of(feature: str) -> str:
    return feature.partition(":")[0]


@dataclass(frozen=True)
class Features:
    """A row a candidate. A name is the signal's, a colon, and what of it is measured."""

    names: list[str]
    table: np.ndarray

    def __getitem__(self, rows: Any) -> "Features":
        return Features(self.names, self.table[rows])

    def without(self, signals: tuple[str, ...]) -> "Features":
        kept = [column for column, name in enumerate(self.names) if signal_of(name) not in signals]
        return Features([self.names[column] for column in kept], self.table[:, kept]) if signals else self

    def matching(self, pattern: str) -> np.ndarray:
        """The columns whose names match, of which an ablation may leave none."""
        return self.table[:, [fnmatchcase(name, pattern) for name in self.names]]


class Opinions:
    def __init__(self, inputs: Inputs, batch: Histories) -> None:
        """The batch's events are rows of the inputs' products."""
        self.inputs, self.batch = inputs, batch
        self.habits = Habits.of(batch, inputs.nacf.now, inputs.statistics)
        self.scores = {
            name: torch.as_tensor(model.scores(batch), dtype=torch.float32).cpu()
            for name, model in inputs.models.items()
            if name not in inputs.without
        }

    def candidates(self, barred: Barred, n: int) -> tuple[np.ndarray, np.ndarray]:
        """People and products, in order: at least `n` for each person, if so many are allowed."""
        habits, shape, depth = self.habits, (len(self.batch), len(self.batch.products)), math.ceil(n / TRENDING)
        own = np.flatnonzero(barred.allows(habits.person, habits.product))
        own = own[np.lexsort((-habits.pairs["strength 60"][own], habits.person[own]))]
        own = own[np.arange(len(own)) - np.searchsorted(habits.person[own], habits.person[own]) < OWN * depth]
        found = [habits.person[own] * shape[1] + habits.product[own]]

        closed = barred.strike(torch.zeros(shape))
        closed[habits.person, habits.product] = -torch.inf
        offers = [(scores, INPUTS[name].candidates) for name, scores in self.scores.items()]
        for scores, count in [*offers, (torch.from_numpy(self.inputs.statistics["popularity 7"]), TRENDING)]:
            values, products = (scores + closed).topk(min(count * depth, shape[1]), sorted=False)
            found.append((torch.arange(shape[0])[:, None] * shape[1] + products)[values > -torch.inf].numpy())
        person, product = np.divmod(np.unique(np.concatenate(found)), shape[1])
        return person, product

    def features(self, person: np.ndarray, product: np.ndarray) -> Features:
        """`person` is in order. No feature depends on which other pairs are asked about."""
        habits, width = self.habits, len(self.batch.products)
        found = {
            f"{name}: {measure}": values
            for name in self.scores
            for measure, values in self._measures(name, person, product).items()
        }
        found |= {f"product: {name}": values[product] for name, values in self.inputs.statistics.items()}
        found |= {f"person: {name}": values[person] for name, values in habits.people.items()}
        for name in ("price", "audience"):
            found[f"person: {name} gap"] = found[f"product: {name}"] - found[f"person: usual {name}"]

        # An untouched product finds the row past the last, which is missing in every column.
        touched, wanted = np.append(habits.person * width + habits.product, 2**62), person * width + product
        row = np.searchsorted(touched, wanted)
        row[touched[row] != wanted] = -1
        found |= {f"history: {name}": np.append(values, np.nan)[row] for name, values in habits.pairs.items()}
        return Features(list(found), np.array(list(found.values()), np.float32).T).without(self.inputs.without)

    def _measures(self, name: str, person: np.ndarray, product: np.ndarray) -> dict[str, np.ndarray]:
        """An input's score, and where that stands among the products that the person has not touched."""
        model, cells = self.inputs.models[name], self.scores[name].numpy()
        touched = self.habits.person, self.habits.product
        score, mean, own = cells[person, product], cells.mean(axis=1), cells[touched]
        cells[touched] = mean[touched[0]]
        spread = np.maximum(cells.max(axis=1) - mean, 1e-9)
        found = {"score": score, "beside the best": (score - mean[person]) / spread[person]}
        if isinstance(model, Nacf):
            found["log chance"] = score - self.scores[name].logsumexp(1).numpy()[person]
            found |= model.likeness(self.batch, person, product)._asdict()
        cells[touched] = own
        return found
