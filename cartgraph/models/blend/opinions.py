"""What the blend's inputs think of one batch of people: its candidates, and their features."""

import math

import numpy as np
import torch

from cartgraph.core.data.array_ops import find_sorted, rank_in_group, unique_sorted
from cartgraph.core.data.histories import Histories
from cartgraph.models.blend.features import Features
from cartgraph.models.blend.habits import Habits
from cartgraph.models.blend.inputs import INPUTS, Inputs
from cartgraph.models.blend.opinion import opinion, top_cells
from cartgraph.models.selection import Barred

# Candidates from what sells now, and from a person's own products, for a list as long as TRENDING or shorter.
TRENDING, OWN = 20, 150


class Opinions:
    def __init__(self, inputs: Inputs, batch: Histories) -> None:
        """The batch's events are rows of the inputs' products."""
        self.inputs, self.batch, self.width = inputs, batch, len(batch.products)
        self.habits = Habits.of(batch, inputs.nacf.now, inputs.statistics)
        touched = Barred(np.zeros(self.width, bool), self.habits.person, self.habits.product)
        self.opinions = {
            name: opinion(model, batch, touched, inputs.head)
            for name, model in inputs.models.items()
            if name not in inputs.without
        }

    def candidates(self, barred: Barred, n: int) -> tuple[np.ndarray, np.ndarray]:
        """People and products, in order: at least `n` for each person, if so many are allowed."""
        habits, depth = self.habits, math.ceil(n / TRENDING)
        touched = habits.person * self.width + habits.product
        own = np.flatnonzero(barred.allows(habits.person, habits.product))
        own = own[np.lexsort((-habits.pairs["strength 60"][own], habits.person[own]))]
        found = [touched[own[rank_in_group(habits.person[own]) < OWN * depth]]]

        taken = unique_sorted(np.append(touched, barred.person * self.width + barred.product))
        barred, shelf = Barred(barred.closed, *np.divmod(taken, self.width)), self.inputs.shelf(barred.closed)
        found += [one.offers(INPUTS[name].candidates * depth, barred, shelf) for name, one in self.opinions.items()]
        found.append(self._trending(TRENDING * depth, barred))
        person, product = np.divmod(unique_sorted(np.concatenate(found)), self.width)
        return person, product

    def _trending(self, count: int, barred: Barred) -> np.ndarray:
        chart = self.inputs.chart[~barred.closed[self.inputs.chart]][
            : count + np.bincount(barred.person).max(initial=0)
        ]
        order = np.argsort(chart)
        return top_cells(torch.from_numpy(-order).float().repeat(len(self.batch), 1), chart[order], count, barred)

    def features(self, person: np.ndarray, product: np.ndarray) -> Features:
        """`person` is in order. No feature depends on which other pairs are asked about."""
        habits = self.habits
        found = {
            f"{name}: {measure}": values
            for name, one in self.opinions.items()
            for measure, values in one.measures(person, product).items()
        }
        found |= {f"product: {name}": values[product] for name, values in self.inputs.statistics.items()}
        found |= {f"person: {name}": values[person] for name, values in habits.people.items()}
        for name in ("price", "audience"):
            found[f"person: {name} gap"] = found[f"product: {name}"] - found[f"person: usual {name}"]
        found["person: same price"] = self._same_price(person, product)
        row = habits.rows(person, product)
        found |= {f"history: {name}": np.append(values, np.nan)[row] for name, values in habits.pairs.items()}
        return Features(list(found), np.array(list(found.values()), np.float32).T).without(self.inputs.without)

    def _same_price(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """The share of the person's interest that went to products of just this price, as those of one range have."""
        habits, price = self.habits, self.inputs.statistics["price"].view(np.uint32).astype(np.int64)
        keys, group = np.unique(habits.person << 32 | price[habits.product], return_inverse=True)
        shares = np.bincount(group, habits.pairs["strength share"])
        return np.append(shares, 0)[find_sorted(keys, person << 32 | price[product])]
