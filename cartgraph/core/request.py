"""The options of a list: how long it is, and which products it may hold."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from cartgraph.core.errors import InputError

if TYPE_CHECKING:
    from cartgraph.core.data.id_index import Pairs

MAX_ROWS = 10_000


@dataclass(frozen=True)
class Filters:
    """Which products qualify, besides being available. A filter that is None is off.

    Of several categories, brands or tags, one is enough. All ids are in their stored form.
    """

    category: tuple[str, ...] | None = None  # paths, each with its subtree
    brand: tuple[str, ...] | None = None
    tag: tuple[str, ...] | None = None
    where: tuple[tuple[str, ...], ...] | None = None  # for each catalogue column, the tags of its allowed values
    min_price: float | None = None
    max_price: float | None = None
    only: tuple[str, ...] | None = None  # products
    exclude: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        """Raise InputError if a price limit is NaN, or the two are in the wrong order."""
        low, high = self.min_price, self.max_price
        if any(price is not None and math.isnan(price) for price in (low, high)):
            raise InputError("A price limit is not a number; give one such as 19.99.")
        if low is not None and high is not None and low > high:
            raise InputError(f"The lowest price, {low:g}, is above the highest, {high:g}; swap them.")

    def __bool__(self) -> bool:
        """Return whether any filter is on."""
        return any(value is not None for value in vars(self).values())


NO_FILTERS = Filters()


class Caps(NamedTuple):
    """Limits that keep a list varied. A limit that is None is off."""

    per_category: int | None = None
    max_repeats: int | None = None  # rows that the person has already bought
    max_similar: int | None = None  # rows that are near-duplicates of each other
    soft: bool = False  # exceed the last two when the list would otherwise be short


NO_CAPS = Caps()


@dataclass(frozen=True)
class Request:
    """The validated options of one request for recommendations, with ids in their stored form.

    `n` is the length of each list. `not_bought` leaves out what the person has bought, and `new_only` also what they
    have viewed or carted. `live` makes the model score the list now, instead of reading the published one.
    """

    n: int = 10
    not_bought: bool = False
    new_only: bool = False
    filters: Filters = NO_FILTERS
    left_out: frozenset[str] = frozenset()  # a few products, which are dropped after ranking
    only_pairs: "Pairs | None" = None  # each person's own candidates
    excluded_pairs: "Pairs | None" = None
    caps: Caps = NO_CAPS
    live: bool = False

    def __post_init__(self) -> None:
        """Raise InputError if the list's length or a cap is out of range."""
        if not 1 <= self.n <= MAX_ROWS:
            raise InputError(f"A list cannot have {self.n:,} rows; give an n from 1 to {MAX_ROWS:,}.")
        per_category, max_repeats, max_similar, _ = self.caps
        if per_category is not None and per_category < 1:
            raise InputError(f"A cap of {per_category} a category leaves nothing; give 1 or more.")
        if max_similar is not None and max_similar < 1:
            raise InputError(f"A cap of {max_similar} near-duplicates leaves nothing; give 1 or more.")
        if max_repeats is not None and max_repeats < 0:
            raise InputError(f"A list cannot have {max_repeats} repeats; give 0 or more.")

    @property
    def plain(self) -> bool:
        """Whether a stored list can answer it: it is not `live`, and has no filter, exclusion or cap."""
        has_pairs = self.only_pairs is not None or self.excluded_pairs is not None
        restricted = self.not_bought or self.new_only or has_pairs or self.left_out or self.filters
        return not (self.live or restricted or self.caps != NO_CAPS)
