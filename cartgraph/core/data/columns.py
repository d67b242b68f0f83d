"""Tables of equally long arrays: events and triples."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd

from cartgraph.core.data.id_index import Ids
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

    def not_refunded(self) -> Self:
        """Without the purchases that were refunded."""
        stands = self.undone == NEVER
        return self if stands.all() else self[stands]


@dataclass(frozen=True, eq=False)
class Triples(Columns):
    """Facts other than events. Subjects and objects are a graph's node rows."""

    subject: np.ndarray  # int64
    predicate: np.ndarray  # int64, a row of the graph's predicates
    object: np.ndarray  # int64
