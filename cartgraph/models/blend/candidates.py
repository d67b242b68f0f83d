"""What the blend's inputs think of one batch of people: its candidates, and their features."""

import math

import numpy as np
import torch

from cartgraph.core.data.array_ops import find_sorted, rank_in_group, unique_sorted
from cartgraph.core.data.histories import Histories
from cartgraph.models.blend.features import Features
from cartgraph.models.blend.generators import GENERATORS, CandidateGenerators
from cartgraph.models.blend.history_features import HistoryFeatures
from cartgraph.models.blend.scores import score_batch, top_candidates
from cartgraph.models.selection import Mask

# Candidates from what sells now, and from a person's own products, for a list as long as TRENDING or shorter.
TRENDING, OWN = 20, 150


class CandidateSet:
    def __init__(self, inputs: CandidateGenerators, batch: Histories) -> None:
        """The batch's events are rows of the inputs' products."""
        self.inputs, self.batch, self.width = inputs, batch, len(batch.products)
        self.history = HistoryFeatures.of(batch, inputs.nacf.now, inputs.statistics)
        touched = Mask(np.zeros(self.width, bool), self.history.person, self.history.product)
        self.candidate_set = {
            name: score_batch(model, batch, touched, inputs.head) for name, model in inputs.models.items()
        }

    def candidates(self, mask: Mask, n: int) -> tuple[np.ndarray, np.ndarray]:
        """People and products, in order: at least `n` for each person, if so many are allowed."""
        history, depth = self.history, math.ceil(n / TRENDING)
        touched = history.person * self.width + history.product
        own = np.flatnonzero(mask.allows(history.person, history.product))
        own = own[np.lexsort((-history.pairs["strength 60"][own], history.person[own]))]
        found = [touched[own[rank_in_group(history.person[own]) < OWN * depth]]]

        taken = unique_sorted(np.append(touched, mask.person * self.width + mask.product))
        mask, pool = (
            Mask(mask.excluded_products, *np.divmod(taken, self.width)),
            self.inputs.pool(mask.excluded_products),
        )
        found += [
            one.offers(GENERATORS[name].candidates * depth, mask, pool) for name, one in self.candidate_set.items()
        ]
        found.append(self._trending(TRENDING * depth, mask))
        person, product = np.divmod(unique_sorted(np.concatenate(found)), self.width)
        return person, product

    def _trending(self, count: int, mask: Mask) -> np.ndarray:
        chart = self.inputs.chart[~mask.excluded_products[self.inputs.chart]][
            : count + np.bincount(mask.person).max(initial=0)
        ]
        order = np.argsort(chart)
        return top_candidates(torch.from_numpy(-order).float().repeat(len(self.batch), 1), chart[order], count, mask)

    def features(self, person: np.ndarray, product: np.ndarray) -> Features:
        """`person` is in order. No feature depends on which other pairs are asked about."""
        history = self.history
        found = {
            f"{name}: {measure}": values
            for name, one in self.candidate_set.items()
            for measure, values in one.measures(person, product).items()
        }
        found |= {f"product: {name}": values[product] for name, values in self.inputs.statistics.items()}
        found |= {f"person: {name}": values[person] for name, values in history.people.items()}
        for name in ("price", "audience"):
            found[f"person: {name} gap"] = found[f"product: {name}"] - found[f"person: usual {name}"]
        found["person: same price"] = self._same_price(person, product)
        row = history.rows(person, product)
        found |= {f"history: {name}": np.append(values, np.nan)[row] for name, values in history.pairs.items()}
        return Features(list(found), np.array(list(found.values()), np.float32).T)

    def _same_price(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """The share of the person's interest that went to products of just this price, as those of one range have."""
        history, price = self.history, self.inputs.statistics["price"].view(np.uint32).astype(np.int64)
        keys, group = np.unique(history.person << 32 | price[history.product], return_inverse=True)
        shares = np.bincount(group, history.pairs["strength share"])
        return np.append(shares, 0)[find_sorted(keys, person << 32 | price[product])]
