"""Who a list is for, how long it is, and what it may hold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cartgraph.core.errors import InputError

if TYPE_CHECKING:
    from cartgraph.core.data.histories import Histories
    from cartgraph.core.data.id_index import Pairs

MOST_ROWS = 10_000


@dataclass(frozen=True)
class Filters:
    """Which products qualify, besides being available. Of several categories, brands or tags, one is enough."""

    category: Sequence[str] | None = None  # paths or names, each with its subtree
    brand: Sequence[str] | None = None
    tag: Sequence[str] | None = None
    min_price: float | None = None
    max_price: float | None = None
    only: Sequence[str] | None = None  # products
    exclude: Sequence[str] | None = None

    def __post_init__(self) -> None:
        low, high = self.min_price, self.max_price
        if any(price is not None and math.isnan(price) for price in (low, high)):
            raise InputError("A price limit is not a number; give one such as 19.99.")
        if low is not None and high is not None and low > high:
            raise InputError(f"The lowest price, {low:g}, is above the highest, {high:g}; swap them.")

    def __bool__(self) -> bool:
        return any(value is not None for value in vars(self).values())


@dataclass(frozen=True, eq=False)
class Request:
    """One call for lists. Ids are in their stored form."""

    customers: Sequence[str] = ()  # distinct
    visitors: "Histories | None" = None  # people who are not in the graph, in place of customers
    n: int = 10
    not_bought: bool = False
    new_only: bool = False
    filters: Filters = Filters()
    only_pairs: "Pairs | None" = None  # each person's own candidates
    excluded_pairs: "Pairs | None" = None
    per_category: int | None = None
    live: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.n <= MOST_ROWS:
            raise InputError(f"A list cannot have {self.n:,} rows; give an n from 1 to {MOST_ROWS:,}.")
        if self.per_category is not None and self.per_category < 1:
            raise InputError(f"A cap of {self.per_category} a category leaves nothing; give 1 or more.")

    @property
    def plain(self) -> bool:
        """Whether published edges can answer it, if they go as far as `n`."""
        given = (self.visitors, self.only_pairs, self.excluded_pairs, self.per_category)
        return all(part is None for part in given) and not (
            self.live or self.not_bought or self.new_only or self.filters
        )
