"""Column-oriented tables of NumPy arrays, for events and triples."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from cartgraph.core.data.id_index import Ids
from cartgraph.core.vocabulary import EVENT_NAMES, NEVER, PURCHASE, UNDATED


@dataclass(frozen=True, eq=False)
class Columns:
    """A table whose dataclass fields are equally long arrays. Indexing selects rows, as it does on an array."""

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the columns by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Concatenate the rows of several tables."""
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
        """Encode a validated DataFrame with `customer_id` and `product_id`, and sort it by person and time.

        The optional columns are `event` (view, cart or purchase), `time` (in milliseconds), `session_id`, `quantity`,
        `price` and `undone`.
        """

        def column(name: str, default: float, dtype: type) -> np.ndarray:
            """Return a column as an array, with `default` for missing values or for a missing column."""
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
        """Sort by person and then time. Ties are broken so that the result does not depend on the input's order."""
        return self[np.lexsort((self.session, self.kind, self.product, self.time, self.person))]

    def not_refunded(self) -> Self:
        """Drop the purchases that were refunded in full."""
        kept = self.undone == NEVER
        return self if kept.all() else self[kept]


@dataclass(frozen=True, eq=False)
class Triples(Columns):
    """Knowledge-graph facts other than events. Subjects and objects are node rows of a `Graph`."""

    subject: np.ndarray  # int64
    predicate: np.ndarray  # int64, a row of the graph's predicates
    object: np.ndarray  # int64
