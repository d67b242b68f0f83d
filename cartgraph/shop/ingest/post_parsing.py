"""Parses ordinary posted events in plain Python, which spares them the start-up cost of the file loader's spool.

It gives the same lines as `loaders/tables/events.py` does. A post for which that module has more to decide, such as a
refund that must find its order or an id that may be a placeholder, is not parsed here.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from cartgraph.core.ids import FLOATED, GUEST_PREFIX, MAX_ID_BYTES, Key, stored_id
from cartgraph.core.times import milliseconds
from cartgraph.core.vocabulary import CART_REMOVAL, DAY, REFUND, UNKNOWN_PRICE
from cartgraph.loaders.columns.vocabulary import NOBODY
from cartgraph.loaders.tables.event_types import KINDS
from cartgraph.loaders.tables.order_status import PAID
from cartgraph.loaders.tables.placeholders import POSSIBLE_PLACEHOLDERS

# One request's events, each with `product_id`, `event` and an ISO `time`, and any of `customer_id`, `session_id`,
# `order_id`, `quantity` and `price`.
Post = Sequence[Mapping[str, Any]]
Line = dict[str, Any]  # a row of `event_records.LINES`

ID_FIELDS = ("customer_id", "product_id", "session_id", "order_id")
PLACEHOLDERS = frozenset((*NOBODY, *POSSIBLE_PLACEHOLDERS))


def parse_post(post: Post, number: int, key: Key) -> list[Line] | None:
    """Convert one request's events to rows of `event_records.LINES`, or return None if they need the file loader.

    `number` is the request's position in its batch, and becomes the rows' `source`. `key` supplies the secret with
    which personal ids are hashed.
    """
    if not all(_is_ordinary(event, key) for event in post):
        return None
    lines = [_line(event, number, key) for event in post]
    tomorrow = datetime.now().timestamp() * 1000 + DAY
    return lines if all(DAY < line["time"] <= tomorrow for line in lines) else None


def _is_ordinary(event: Mapping[str, Any], key: Key) -> bool:
    """Whether the event needs no file loader: it is not a refund, and no id is a person's name or needs cleaning."""
    customer = event.get("customer_id") or ""
    is_name = stored_id(customer, key) != stored_id(customer, key, names=False)
    ids = [event[field] for field in ID_FIELDS if event.get(field) is not None]
    return event["event"] != KINDS[REFUND] and not is_name and all(map(_is_ordinary_id, ids))


def _is_ordinary_id(id: str) -> bool:
    """Whether the loader takes this id as it is, apart from hashing it."""
    return (
        id.isprintable()
        and id == id.strip().lstrip("'")
        and id.lower() not in PLACEHOLDERS
        and not re.fullmatch(FLOATED, id)
        and len(f"{GUEST_PREFIX}{id}".encode()) <= MAX_ID_BYTES
    )


def _line(event: Mapping[str, Any], number: int, key: Key) -> Line:
    """Convert one posted event to a row of `event_records.LINES`, with its ids in stored form."""
    kind, customer, price = KINDS.index(event["event"]), event.get("customer_id"), event.get("price")
    session, order = (stored_id(event.get(field) or "", key, names=False) for field in ("session_id", "order_id"))
    return {
        "customer_id": stored_id(customer, key) if customer else GUEST_PREFIX + (session or order),
        "guest": not customer,
        "product_id": event["product_id"],
        "kind": kind,
        "time": milliseconds(event["time"], "time"),
        "session": order or session,
        "quantity": event.get("quantity") or (0 if kind == CART_REMOVAL else 1),  # 0 removes the whole line
        "price": UNKNOWN_PRICE if price is None else price,
        "origin": "",
        "product_origin": "",
        "has_order": bool(order),
        "status": PAID,
        "cancelled_at": None,
        "refunded": 0,
        "source": number,
    }
