"""Candidate sources, from which a list's rows come: a model, one order for everyone, or rankings made earlier."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cartgraph.core.data.array_ops import expand_ranges, find_sorted, is_in, rank_in_group, unique_sorted
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import CandidateFilter, Model, Ranking


class Source(Protocol):
    """Something that ranks products for people."""

    def top(self, histories: Histories, n: int, allowed: CandidateFilter) -> Ranking:
        """Return each person's best `n` allowed products. It may have none for some people."""
        ...


class Scorer(Source, Protocol):
    """A source that can also score given pairs."""

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """Return a score for each pair, or minus infinity where it has none."""
        ...


@dataclass(frozen=True, eq=False)
class PersonalSource:
    """A model as a source. It ranks only for people whose history has a product that the model knows."""

    model: Model

    def top(self, histories: Histories, n: int, allowed: CandidateFilter) -> Ranking:
        """Return the model's best `n` allowed products for each person with a product that it knows."""
        known = self._has_known_product(histories)
        return self.model.top(histories if known.all() else histories.of(Ids(histories.people[known])), n, allowed)

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """Return the model's score for each pair, or minus infinity if it knows none of the person's products."""
        known = self._has_known_product(histories.of(candidates.people))[candidates.person]
        return np.where(known, self.model.score(histories, candidates), -np.inf)

    def _has_known_product(self, histories: Histories) -> np.ndarray:
        """Return a mask of the people whose history has a product that the model knows."""
        return np.diff(histories.reindex(self.model.products).starts) > 0


@dataclass(frozen=True, eq=False)
class StaticRanking:
    """A source that offers everyone the same products in the same order, such as the best sellers."""

    products: Ids
    scores: np.ndarray

    @classmethod
    def by(cls, products: Ids, scores: np.ndarray) -> "StaticRanking":
        """Rank the products whose score is above 0."""
        rows = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
        return cls(Ids(products[rows]), scores[rows])

    def top(self, histories: Histories, n: int, allowed: CandidateFilter) -> Ranking:
        """Return each person's first `n` allowed products."""
        rows, people = np.flatnonzero(_product_mask(self.products, allowed)), histories.people
        excluded = _excluded_keys(people, self.products, allowed)
        # Looking as many places further as a person has exclusions is enough to leave n.
        depth = np.minimum(n + np.bincount(excluded >> 32, minlength=len(people)), len(rows))
        starts = np.append(0, np.cumsum(depth))
        position, person = expand_ranges(starts, np.arange(len(people)))
        product = rows[position - starts[person]]
        return _first(Ranking(people, self.products, person, product, self.scores[product]), n, excluded)

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """Return the score of each pair's product, or minus infinity if it is not in this ranking."""
        rows = self.products.rows_of(candidates.products)[candidates.product]
        return np.append(self.scores.astype(float), -np.inf)[rows]


@dataclass(frozen=True, eq=False)
class PrecomputedSource:
    """A source that answers from a ranking made earlier, of up to `depth` rows for each person.

    If a call needs more rows, or its filter removes some, it is passed to the source `beyond`, if there is one.
    """

    ranking: Ranking
    depth: int = 0
    beyond: Source | None = None

    def top(self, histories: Histories, n: int, allowed: CandidateFilter) -> Ranking:
        """Return each person's first `n` allowed rows of the ranking, or ask `beyond` if those cannot answer."""
        if self.beyond is not None and n > self.depth:
            return self.beyond.top(histories, n, allowed)
        ranking = self.ranking
        person = histories.people.rows_of(ranking.people)[ranking.person]
        rows = np.argsort(person, kind="stable")[np.count_nonzero(person < 0) :]
        theirs = Ranking(histories.people, ranking.products, person[rows], ranking.product[rows], ranking.score[rows])
        found = first_allowed(theirs, n, allowed)
        if self.beyond is not None and len(found) < np.count_nonzero(theirs.rank <= n):  # `allowed` is stricter now
            return self.beyond.top(histories, n, allowed)
        return found

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """Return each pair's precomputed score, or minus infinity if it is not in the ranking."""
        ranking = self.ranking
        keys = ranking.person << 32 | ranking.product
        order = np.argsort(keys)
        person, product = candidates.rows_in(ranking.people, ranking.products)
        known = (person >= 0) & (product >= 0)
        found = np.where(known, find_sorted(keys[order], (person << 32 | product) * known), -1)
        return np.append(ranking.score[order].astype(float), -np.inf)[found]


@dataclass(frozen=True, eq=False)
class RestrictedToPairs:
    """A source that ranks only each person's own `candidates`, by the scores of another source."""

    scorer: Scorer
    candidates: Pairs

    def top(self, histories: Histories, n: int, allowed: CandidateFilter) -> Ranking:
        """Score each person's own candidates, and return their best `n` allowed ones."""
        people, products = histories.people, self.candidates.products
        person, product = self.candidates.known_in(people, products)
        person, product = np.divmod(unique_sorted(person * len(products) + product), max(len(products), 1))
        score = self.scorer.score(histories, Pairs(people, products, person, product))
        rows = np.lexsort((-score, person))
        rows = rows[score[rows] != -np.inf]
        return first_allowed(Ranking(people, products, person[rows], product[rows], score[rows]), n, allowed)


def first_allowed(ranking: Ranking, n: int, allowed: CandidateFilter) -> Ranking:
    """Return each person's first `n` rows that are allowed."""
    excluded = _excluded_keys(ranking.people, ranking.products, allowed)
    return _first(ranking, n, excluded, _product_mask(ranking.products, allowed)[ranking.product])


def _product_mask(products: Ids, allowed: CandidateFilter) -> np.ndarray:
    """Return a mask of the `products` that the filter allows, ignoring its per-person exclusions."""
    return np.ones(len(products), bool) if allowed.products is None else allowed.products.rows_of(products) >= 0


def _excluded_keys(people: Ids, products: Ids, allowed: CandidateFilter) -> np.ndarray:
    """Return each excluded pair as one number, with the person's row in the upper 32 bits."""
    known = [pairs.known_in(people, products) for pairs in allowed.excluded]
    return np.concatenate([np.empty(0, np.int64), *(person << 32 | product for person, product in known)])


def _first(ranking: Ranking, n: int, excluded: np.ndarray, mask: np.ndarray | bool = True) -> Ranking:
    """Return each person's first `n` rows that are in `mask` and whose keys are not `excluded`."""
    rows = np.flatnonzero(mask & ~is_in(ranking.person << 32 | ranking.product, excluded))
    rows = rows[rank_in_group(ranking.person[rows]) < n]
    return Ranking(ranking.people, ranking.products, ranking.person[rows], ranking.product[rows], ranking.score[rows])
