"""Caps that keep a list varied: by category, by repeat purchases and by near-duplicates."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cartgraph.core.data.array_ops import is_in, rank_in_group
from cartgraph.core.data.id_index import Ids, Pairs

NAMES_SAMPLED, STOP_WORD_SHARE = 100, 0.9


@dataclass(frozen=True, eq=False)
class GroupCap:
    """A diversity cap that allows a list at most `most` products of any one group, such as a category."""

    most: int
    group: np.ndarray  # a number for each allowed product; negative where it has no group

    @property
    def longest_list(self) -> int:
        """How many products one list can hold under this cap."""
        return int(_among_first(self.group, self.most).sum())

    def keeps(self, person: np.ndarray, product: np.ndarray) -> np.ndarray:
        """Return which rows are within the cap. Each person's rows must be in order of rank."""
        return _among_first(self.group[product] << 32 | person, self.most)  # negative stays negative


class NameSignature(NamedTuple):
    """The words of a product's name and its category, which are compared to detect near-duplicates."""

    words: frozenset[str]
    last_word: str
    category: int  # negative for none

    def duplicates(self, other: "NameSignature") -> bool:
        """Return whether two products are near-duplicates.

        They must share half of the longer name's words, and not be in different categories. If either has no category,
        a single shared word counts only when it ends both names, since the last word is usually the noun.
        """
        shared = len(self.words & other.words)
        if not shared or 2 * shared < max(len(self.words), len(other.words)):
            return False
        if self.category >= 0 and other.category >= 0:
            return self.category == other.category
        return shared > 1 or self.last_word == other.last_word


class NameSignatures:
    """A factory of `NameSignature`s for a catalogue, which ignores words that nearly every name has."""

    def __init__(self, products: Ids, names: np.ndarray, category: np.ndarray) -> None:
        self._products, self._names, self._category = products, names, category
        sample = names[:: len(names) // NAMES_SAMPLED + 1]
        counts = Counter(word for name in sample for word in set(_words(name)))
        self._stop_words = {word for word, count in counts.items() if count > STOP_WORD_SHARE * len(sample)}

    def of(self, products: Ids) -> Callable[[int], NameSignature]:
        """Return a function from a row of `products` to its signature."""
        rows = self._products.rows_of(products)

        @cache
        def signature(product: int) -> NameSignature:
            row = rows[product]
            if row < 0 or self._names[row] == products[product]:  # it is new, or has no name but its id
                return NameSignature(frozenset(), "", -1)
            words = [word for word in _words(self._names[row]) if word not in self._stop_words]
            return NameSignature(frozenset(words), "".join(words[-1:]), int(self._category[row]))

        return signature


@dataclass(frozen=True, eq=False)
class VarietyCap:
    """Greedy diversification, which goes down a list and drops each row that would exceed a limit.

    `max_repeats` limits the products that the person has bought before, and `max_similar` the near-duplicates of any
    one product, itself included. None means no limit.
    """

    max_repeats: int | None
    bought: Pairs  # what counts as a repeat
    max_similar: int | None
    signature: Callable[[int], NameSignature]  # of an allowed product's row

    def keeps(self, rows: Pairs, n: int) -> np.ndarray:
        """Return a mask of the rows to keep: each person's first `n` that break no limit.

        The rows must be ordered by person and then by rank.
        """
        kept, repeat, products = np.zeros(len(rows), bool), self.repeats(rows).tolist(), rows.product.tolist()
        for first, stop in pairwise(np.searchsorted(rows.person, np.arange(len(rows.people) + 1)).tolist()):
            similar = None if self.max_similar is None else _DuplicateCounter(self.max_similar)
            length = repeats = 0
            for row in range(first, stop):
                if repeat[row] and repeats == self.max_repeats:
                    continue
                if similar and not similar.admit(self.signature(products[row])):
                    continue
                kept[row], length, repeats = True, length + 1, repeats + repeat[row]
                if length == n:
                    break
        return kept

    def repeats(self, rows: Pairs) -> np.ndarray:
        """Return which rows their person has bought before."""
        person, product = self.bought.known_in(rows.people, rows.products)
        return is_in(rows.person << 32 | rows.product, person << 32 | product)

    def used_up(self, rows: Pairs) -> Pairs:
        """Return the past purchases of the people whose `rows` already hold `max_repeats` repeat purchases.

        The caller excludes these pairs when it asks a source for more rows.
        """
        counts = np.bincount(rows.person[self.repeats(rows)], minlength=len(rows.people))
        person, product = self.bought.known_in(rows.people, rows.products)
        full = counts[person] == self.max_repeats
        return Pairs(rows.people, rows.products, person[full], product[full])


class _DuplicateCounter:
    """Enforces `max_similar` while one list is built, by counting each listed product's near-duplicates."""

    def __init__(self, max_similar: int) -> None:
        self._most_duplicates = max_similar - 1
        self._signatures: list[NameSignature] = []
        self._counts: list[int] = []
        self._having: dict[str, list[int]] = {}  # a word -> the positions of the products with it

    def admit(self, new: NameSignature) -> bool:
        """Add a product, unless it or another would then have too many near-duplicates. Say whether it was added."""
        sharing = {at for word in new.words for at in self._having.get(word, ())}
        near = [at for at in sharing if new.duplicates(self._signatures[at])]
        if len(near) > self._most_duplicates or any(self._counts[at] == self._most_duplicates for at in near):
            return False
        for at in near:
            self._counts[at] += 1
        for word in new.words:
            self._having.setdefault(word, []).append(len(self._counts))
        self._signatures.append(new)
        self._counts.append(len(near))
        return True


def _words(name: str) -> list[str]:
    """Split a name into case-folded words."""
    return re.findall(r"\w+", name.casefold())


def _among_first(group: np.ndarray, most: int) -> np.ndarray:
    """Return which rows are among the first `most` of their group, or have no group."""
    order = np.argsort(group, kind="stable")
    within = group < 0
    within[order[rank_in_group(group[order]) < most]] = True
    return within
