"""Where a list's rows come from: a model, one order for everyone, or either of them among given pairs."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cartgraph.core.data.array_ops import expand_ranges, is_in, rank_in_group, unique_sorted
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.model import CandidateFilter, Model, Ranking


class Source(Protocol):
    def top(self, histories: Histories, n: int, allowed: CandidateFilter) -> Ranking:
        """As `Model.top`, though it may have nothing to say of some people."""
        ...


class Scorer(Source, Protocol):
    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        """A score for each pair, or minus infinity where it has nothing to say."""
        ...


@dataclass(frozen=True, eq=False)
class PersonalSource:
    """A model, for the people of whose products it knows at least one."""

    model: Model

    def top(self, histories: Histories, n: int, allowed: CandidateFilter) -> Ranking:
        known = self._known(histories)
        return self.model.top(histories if known.all() else histories.of(Ids(histories.people[known])), n, allowed)

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        known = self._known(histories.of(candidates.people))[candidates.person]
        return np.where(known, self.model.score(histories, candidates), -np.inf)

    def _known(self, histories: Histories) -> np.ndarray:
        return np.diff(histories.reindex(self.model.products).starts) > 0


@dataclass(frozen=True, eq=False)
class StaticRanking:
    """The same products, best first, for everyone."""

    products: Ids
    scores: np.ndarray

    @classmethod
    def by(cls, products: Ids, scores: np.ndarray) -> "StaticRanking":
        """The products whose score is above 0."""
        rows = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > 0)]
        return cls(Ids(products[rows]), scores[rows])

    def top(self, histories: Histories, n: int, allowed: CandidateFilter) -> Ranking:
        rows, people = np.flatnonzero(_open(self.products, allowed)), histories.people
        barred = _barred(people, self.products, allowed)
        # Looking as many places further as a person has exclusions is enough to leave n.
        depth = np.minimum(n + np.bincount(barred // len(self.products), minlength=len(people)), len(rows))
        starts = np.append(0, np.cumsum(depth))
        position, person = expand_ranges(starts, np.arange(len(people)))
        product = rows[position - starts[person]]
        return _first(Ranking(people, self.products, person, product, self.scores[product]), n, barred)

    def score(self, histories: Histories, candidates: Pairs) -> np.ndarray:
        return np.append(self.scores.astype(float), -np.inf)[
            self.products.rows_of(candidates.products)[candidates.product]
        ]


@dataclass(frozen=True, eq=False)
class RestrictedToPairs:
    """Another source, held to each person's own candidates."""

    scorer: Scorer
    candidates: Pairs

    def top(self, histories: Histories, n: int, allowed: CandidateFilter) -> Ranking:
        people, products = histories.people, self.candidates.products
        person, product = self.candidates.known_in(people, products)
        person, product = np.divmod(unique_sorted(person * len(products) + product), max(len(products), 1))
        score = self.scorer.score(histories, Pairs(people, products, person, product))
        rows = np.lexsort((-score, person))
        rows = rows[score[rows] != -np.inf]
        return first_allowed(Ranking(people, products, person[rows], product[rows], score[rows]), n, allowed)


def first_allowed(ranking: Ranking, n: int, allowed: CandidateFilter) -> Ranking:
    """Each person's first `n` rows that are allowed."""
    barred = _barred(ranking.people, ranking.products, allowed)
    return _first(ranking, n, barred, _open(ranking.products, allowed)[ranking.product])


def _open(products: Ids, allowed: CandidateFilter) -> np.ndarray:
    return np.ones(len(products), bool) if allowed.products is None else allowed.products.rows_of(products) >= 0


def _barred(people: Ids, products: Ids, allowed: CandidateFilter) -> np.ndarray:
    """The excluded pairs, each as one number."""
    known = [pairs.known_in(people, products) for pairs in allowed.excluded]
    return np.concatenate([np.empty(0, np.int64), *(person * len(products) + product for person, product in known)])


def _first(ranking: Ranking, n: int, barred: np.ndarray, among: np.ndarray | bool = True) -> Ranking:
    """Each person's first `n` rows, of some, that are not barred."""
    rows = np.flatnonzero(among & ~is_in(ranking.person * len(ranking.products) + ranking.product, barred))
    rows = rows[rank_in_group(ranking.person[rows]) < n]
    return Ranking(ranking.people, ranking.products, ranking.person[rows], ranking.product[rows], ranking.score[rows])
