"""The translation between a shop's ids and row numbers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd


class Ids:
    """An index of distinct ids, which maps each id to a row number and back.

    An array of row numbers is always passed together with the `Ids` that it points into.
    """

    def __init__(self, ids: Iterable[str]) -> None:
        self.values: np.ndarray = np.asarray(ids if hasattr(ids, "__array__") else list(ids), dtype=object)
        self._translations: WeakKeyDictionary[Ids, np.ndarray] = WeakKeyDictionary()

    @classmethod
    def encode(cls, column: Any) -> tuple[Self, np.ndarray]:
        """Dictionary-encode a column: return its distinct ids, sorted, and each value's row among them."""
        rows, distinct = pd.factorize(np.asarray(column, dtype=object))
        order = np.argsort(distinct, kind="stable")  # which is quick on ids that come in order
        return cls(distinct[order]), np.append(np.argsort(order), -1)[rows]

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.values, dtype=object)

    def find(self, ids: Any) -> np.ndarray:
        """Return the row of each id, or -1 for an unknown one."""
        return self._index.get_indexer(pd.Index(ids, dtype=object))

    def rows_of(self, other: "Ids") -> np.ndarray:
        """Return the row here of each of `other`'s ids, or -1. The result is cached for as long as `other` lives."""
        if other is self:
            return np.arange(len(self))
        if other not in self._translations:
            self._translations[other] = self.find(other.values)
        return self._translations[other]

    def __getitem__(self, rows: Any) -> Any:
        return self.values[rows]

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)


@dataclass(frozen=True, eq=False)
class Pairs:
    """A list of (person, product) pairs, such as candidates, exclusions or held-out targets.

    Pair `i` is `people[person[i]]` and `products[product[i]]`.
    """

    people: Ids
    products: Ids
    person: np.ndarray
    product: np.ndarray

    @classmethod
    def from_ids(cls, people: Any, products: Any) -> "Pairs":
        """Build pairs from two equally long columns of ids."""
        (people, person), (products, product) = Ids.encode(people), Ids.encode(products)
        return Pairs(people, products, person, product)

    def rows_in(self, people: Ids, products: Ids) -> tuple[np.ndarray, np.ndarray]:
        """Return the pairs' person and product rows in other indexes, with -1 for an id that those lack."""
        return people.rows_of(self.people)[self.person], products.rows_of(self.products)[self.product]

    def known_in(self, people: Ids, products: Ids) -> tuple[np.ndarray, np.ndarray]:
        """Like `rows_in`, but drop the pairs that have an unknown id."""
        person, product = self.rows_in(people, products)
        known = (person >= 0) & (product >= 0)
        return person[known], product[known]

    def frame(self) -> pd.DataFrame:
        """Return the pairs as a DataFrame of `customer_id` and `product_id`."""
        return pd.DataFrame({"customer_id": self.people[self.person], "product_id": self.products[self.product]})

    def __len__(self) -> int:
        return len(self.person)
