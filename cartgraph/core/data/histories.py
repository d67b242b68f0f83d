"""The interaction histories of a batch of people: customers, anonymous visitors and carts alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cartgraph.core.data.array_ops import expand_ranges, unique_sorted
from cartgraph.core.data.columns import Events
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.vocabulary import DAY, EVENT_WEIGHTS, UNDATED

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_DAYS_AHEAD = 14  # twice the age at which the nightly run refits a model


@dataclass(frozen=True, eq=False)
class Histories:
    """Each person's events, less refunded purchases, sorted by person and then time. A person may have none."""

    people: Ids
    products: Ids
    events: Events

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, people: Sequence[str] | None = None) -> "Histories":
        """Build from a DataFrame as in `Events.from_frame`. `people` fixes who is in the batch, and their order."""
        who = Ids(pd.unique(frame["customer_id"]) if people is None else people)
        products, _ = Ids.encode(frame["product_id"])
        events = Events.from_frame(frame, who, products).not_refunded()
        return cls(who, products, events[events.person >= 0])

    @cached_property
    def starts(self) -> np.ndarray:
        """CSR-style offsets: person `i` owns `events[starts[i]:starts[i + 1]]`."""
        return np.searchsorted(self.events.person, np.arange(len(self) + 1))

    def of(self, people: Ids) -> "Histories":
        """Select these people's histories, in their order. An unknown person's is empty."""
        rows = self.people.find(people.values)
        known = np.flatnonzero(rows >= 0)
        positions, owner = expand_ranges(self.starts, rows[known])
        return Histories(people, self.products, replace(self.events[positions], person=known[owner]))

    def batches(self, size: int) -> Iterator[tuple[slice, "Histories"]]:
        """Yield the histories of `size` people at a time, each with its slice of `people`."""
        for first in range(0, len(self), size):
            rows = slice(first, min(first + size, len(self)))
            events = self.events[self.starts[rows.start] : self.starts[rows.stop]]
            yield rows, Histories(Ids(self.people[rows]), self.products, replace(events, person=events.person - first))

    def where(self, keep: np.ndarray) -> "Histories":
        """Keep only the events that the mask selects. Every person stays in the batch."""
        return Histories(self.people, self.products, self.events[keep])

    def clamped(self, now: int) -> "Histories":
        """Move any event that is later than `now` back to it, so that every age is measured from `now`."""
        if self.events.time.max(initial=now) <= now:
            return self
        return replace(self, events=replace(self.events, time=np.minimum(self.events.time, now)))

    def reindex(self, products: Ids) -> "Histories":
        """Renumber the products as rows of `products`, and drop the events of any that it lacks."""
        if products is self.products:
            return self
        product = products.rows_of(self.products)[self.events.product]
        return Histories(self.people, products, replace(self.events, product=product)[product >= 0])

    def pairs(self) -> Pairs:
        """Return the distinct (person, product) pairs that have an event."""
        keys = unique_sorted(self.events.person * len(self.products) + self.events.product)
        return Pairs(self.people, self.products, *np.divmod(keys, max(len(self.products), 1)))

    def ages(self, now: int) -> np.ndarray:
        """Return each event's age in days, which is never negative, and is 0 for an undated event.

        Live histories run past the `now` of the model that reads them, so ages are measured from the person's last
        event if that is later. An event over `MOST_DAYS_AHEAD` after `now` may be misdated, so it sets that reference
        time only for other such events, and does not make the rest of the history look old.
        """
        time, person = self.events.time, self.events.person  # (events,)
        reference = np.maximum(time[self.starts[person + 1] - 1], now)
        far_ahead = time > now + MOST_DAYS_AHEAD * DAY
        if far_ahead.any():
            last_trusted = np.full(len(self), now)  # (people,)
            np.maximum.at(last_trusted, person[~far_ahead], time[~far_ahead])
            reference = np.where(far_ahead, reference, last_trusted[person])
        return np.where(time == UNDATED, 0, (reference - time) / DAY).astype(np.float32)

    def matrix(self, values: np.ndarray | None = None) -> "csr_array":
        """Return the sparse people-by-products interaction matrix.

        A cell is the sum of `values`, one for each event, which default to the weight of the event's kind.
        """
        from scipy.sparse import csr_array

        if values is None:
            values = np.asarray(EVENT_WEIGHTS)[self.events.kind]
        cells = (self.events.person, self.events.product)
        return csr_array((values.astype(np.float32), cells), shape=(len(self), len(self.products)))

    def __len__(self) -> int:
        return len(self.people)
