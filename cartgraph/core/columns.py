"""Tables of equally long arrays: events and triples."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from cartgraph.core.index import Ids
from cartgraph.core.vocabulary import EVENT_NAMES, NEVER, PURCHASE, UNDATED


@dataclass(frozen=True, eq=False)
class Columns:
    """A table whose fields are its columns. Indexing takes rows."""

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part.arrays().values() for part in parts), strict=True)))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(**{name: column[rows] for name, column in self.arrays().items()})

    def __len__(self) -> int:
        return len(getattr(self, fields(self)[0].name))


@dataclass(frozen=True, eq=False)
class Events(Columns):
    """Views, carts and purchases, one a row."""

    person: np.ndarray  # int64, a row of the owner's customers or people
    product: np.ndarray  # int64, a row of the owner's products
    kind: np.ndarray  # int8: VIEW, CART or PURCHASE
    time: np.ndarray  # int64, or UNDATED
    session: np.ndarray  # int64, equal within one person's session or order, or -1
    quantity: np.ndarray  # float32
    price: np.ndarray  # float32, or NaN
    undone: np.ndarray  # int64, when a purchase was fully refunded, or NEVER

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, people: Ids, products: Ids) -> "Events":
        """From a clean table in the plain columns: `event` is view, cart or purchase, `time` is in milliseconds."""

        def column(name: str, default: float, dtype: type) -> np.ndarray:
            if name not in frame:
                return np.full(len(frame), default, dtype)
            return frame[name].fillna(default).to_numpy(dtype)

        kind = Ids(EVENT_NAMES).find(frame["event"]) if "event" in frame else np.full(len(frame), PURCHASE)
        session = frame["session_id"].replace("", None) if "session_id" in frame else pd.Series([None] * len(frame))
        return Events(
            person=people.find(frame["customer_id"]),
            product=products.find(frame["product_id"]),
            kind=kind.astype(np.int8),
            time=column("time", UNDATED, np.int64),
            session=pd.factorize(session, sort=True)[0],
            quantity=column("quantity", 1, np.float32),
            price=column("price", np.nan, np.float32),
            undone=column("undone", NEVER, np.int64),
        ).in_order()

    def in_order(self) -> Self:
        """By person and then time, whatever order the rows came in."""
        return self[np.lexsort((self.session, self.kind, self.product, self.time, self.person))]

    def standing(self) -> Self:
        """Without the purchases that were refunded."""
        stands = self.undone == NEVER
        return self if stands.all() else self[stands]


@dataclass(frozen=True, eq=False)
class Triples(Columns):
    """Facts other than events. Subjects and objects are a graph's node rows."""

    subject: np.ndarray  # int64
    predicate: np.ndarray  # int64, a row of the graph's predicates
    object: np.ndarray  # int64


def places(groups: np.ndarray) -> np.ndarray:
    """Each row's place within its group, from 0. `groups` is sorted."""
    rows = np.arange(len(groups))
    opens = np.ones(len(groups), bool)
    opens[1:] = groups[1:] != groups[:-1]
    return rows - np.maximum.accumulate(rows * opens)


def positions(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` is among the sorted `keys`, or -1. None is negative."""
    found = np.searchsorted(keys, wanted)
    return np.where(np.append(keys, -1)[found] == wanted, found, -1)


def distinct(values: np.ndarray) -> np.ndarray:
    """`np.unique`, by sorting. Its own hash table takes thirty times as long on millions of integers."""
    ordered = np.sort(values, axis=None)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def found_in(values: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """`np.isin`, without that hash table. None is negative."""
    return positions(np.sort(keys), values) >= 0


def spans(starts: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every position in `starts[row]:starts[row + 1]` for each row, and which of `rows` it belongs to."""
    sizes = starts[rows + 1] - starts[rows]
    owner = np.repeat(np.arange(len(rows)), sizes)
    return np.arange(len(owner)) + (starts[rows] - np.cumsum(sizes) + sizes)[owner], owner
