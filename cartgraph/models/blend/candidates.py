"""The first stage of the blend for one batch of people: their candidates, and the features of each."""

import math
from dataclasses import replace

import numpy as np
import torch

from cartgraph.core.data.array_ops import find_sorted, rank_in_group, unique_sorted
from cartgraph.core.data.histories import Histories
from cartgraph.models.blend.features import Features
from cartgraph.models.blend.generators import GENERATORS, CandidateGenerators
from cartgraph.models.blend.history_features import HistoryFeatures
from cartgraph.models.blend.scores import score_batch, top_keys
from cartgraph.models.selection import Mask

# Candidates from the person's own products, from what sells now and of all time, and from what has never sold.
OWN, TRENDING, BEST_SELLING, UNSOLD = 150, 20, 10, 5
USUAL_LENGTH = 20  # a longer list takes more candidates from every source, in proportion


class CandidateSet:
    """Every generator's scores for one batch, from which candidates and features are read."""

    def __init__(self, generators: CandidateGenerators, batch: Histories) -> None:
        """Score a batch of histories with every generator.

        Its events must refer to rows of the generators' products.
        """
        self.generators, self.batch, self.width = generators, batch, len(batch.products)
        self.history = HistoryFeatures.of(batch, generators.nacf.now, generators.product_features)
        touched = Mask(np.zeros(self.width, bool), self.history.person, self.history.product)
        self.scores = {
            name: score_batch(model, batch, touched, generators.head) for name, model in generators.models.items()
        }

    def candidates(self, mask: Mask, n: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the candidates as arrays of person rows and product rows, sorted by person.

        They are the union of the person's own products, popular and unsold ones, and each generator's best. A person
        gets at least `n`, if the mask allows so many.
        """
        history, depth = self.history, math.ceil(n / USUAL_LENGTH)
        touched = history.person * self.width + history.product
        own = np.flatnonzero(mask.allows(history.person, history.product))
        own = own[np.lexsort((-history.of_pairs["strength 60"][own], history.person[own]))]
        keys = [touched[own[rank_in_group(history.person[own]) < OWN * depth]]]

        # The other sources look only among the products that the person has not touched.
        taken = unique_sorted(np.append(touched, mask.person * self.width + mask.product))
        mask = Mask(mask.excluded_products, *np.divmod(taken, self.width))
        keys.append(self._first_allowed(self.generators.trending, TRENDING * depth, mask))
        keys.append(self._first_allowed(self.generators.by_audience, BEST_SELLING * depth, mask))
        # Unsold products have a quota of their own, so they are neither left out nor able to crowd out the rest.
        unsold = self.generators.unsold_pool(mask.excluded_products)
        if len(unsold) and not mask.excluded_products[self.generators.is_sold].all():
            keys += [self.scores[name].top_candidates(UNSOLD * depth, mask, unsold) for name in ("nacf", "content")]
            mask = replace(mask, excluded_products=mask.excluded_products | ~self.generators.is_sold)
        pool = self.generators.pool(mask.excluded_products)
        for name, scores in self.scores.items():
            keys.append(scores.top_candidates(GENERATORS[name].candidates * depth, mask, pool))
        person, product = np.divmod(unique_sorted(np.concatenate(keys)), self.width)
        return person, product

    def _first_allowed(self, ranked: np.ndarray, count: int, mask: Mask) -> np.ndarray:
        """Return each person's first `count` allowed products of `ranked`, as keys.

        A key is the person's row times the number of products, plus the product's row.
        """
        ranked = ranked[~mask.excluded_products[ranked]][: count + np.bincount(mask.person).max(initial=0)]
        rank = np.argsort(ranked)
        return top_keys(torch.from_numpy(-rank).float().repeat(len(self.batch), 1), ranked[rank], count, mask)

    def features(self, person: np.ndarray, product: np.ndarray) -> Features:
        """Return the reranker's features for these person-product pairs, which must be sorted by person.

        A pair's features do not depend on which other pairs are in the call.
        """
        columns = {
            f"{name}: {feature}": values
            for name, scores in self.scores.items()
            for feature, values in scores.features(person, product).items()
        }
        columns |= {f"product: {name}": values[product] for name, values in self.generators.product_features.items()}
        columns |= {f"person: {name}": values[person] for name, values in self.history.of_people.items()}
        for name in ("price", "audience"):
            columns[f"person: {name} gap"] = columns[f"product: {name}"] - columns[f"person: usual {name}"]
        columns["person: same price"] = self._same_price_share(person, product)
        row = self.history.rows(person, product)
        columns |= {
            f"history: {name}": np.append(values, np.nan)[row] for name, values in self.history.of_pairs.items()
        }
        return Features(list(columns), np.array(list(columns.values()), np.float32).T)

    def _same_price_share(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Return, for each pair, the weighted share of the person's products that cost exactly what this one does.

        Products of one product line often share a price.
        """
        history, price = self.history, self.generators.product_features["price"].view(np.uint32).astype(np.int64)
        keys, group = np.unique(history.person << 32 | price[history.product], return_inverse=True)
        shares = np.bincount(group, history.of_pairs["strength share"])
        return np.append(shares, 0)[find_sorted(keys, person << 32 | price[product])]
