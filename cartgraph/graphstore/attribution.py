"""Stores and reads placements' showings and clicks. Times are milliseconds since 1970, and periods exclude `end`."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from cartgraph.core.vocabulary import ATTRIBUTION_LABELS
from cartgraph.cypher import query
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.store import Store

HOUR = 3_600_000


class Click(NamedTuple):
    """A view of a product that came from a placement."""

    customer: str
    product: str
    time: int
    placement: str


def hour_of(time: int) -> int:
    """Round a time in milliseconds down to the start of its hour."""
    return time - time % HOUR


def make_constraints(store: Store) -> None:
    """Create the uniqueness constraints for click and showing nodes.

    Call it before the first write. Taking the writers' lock would create them, but these nodes are written without that
    lock.
    """
    schema.constrain(store, ATTRIBUTION_LABELS)


def add_showings(store: Store, counts: Mapping[tuple[str, int], int]) -> None:
    """Add counts of showings, keyed by placement and hour, to those in the graph.

    They are sorted, so that concurrent writers lock nodes in the same order.
    """
    store.write(query("attribution/add_showings"), rows=[[*key, count] for key, count in sorted(counts.items())])


def add_clicks(store: Store, clicks: Iterable[Click]) -> None:
    """Store clicks, after their views. A click's id is a hash of its fields, so storing it again changes nothing."""
    rows = [
        {"id": hashlib.sha256(json.dumps(click).encode()).hexdigest()[:32], **click._asdict()}
        for click in sorted(clicks)
    ]
    store.write(query("attribution/add_clicks"), clicks=rows)


def count_showings(store: Store, start: int, end: int) -> dict[str, int]:
    """Return how often each placement was shown, in all the hours that overlap the period."""
    return dict(map(tuple, store.read(query("attribution/showings"), start=hour_of(start), end=end)))


def count_clicks(store: Store, start: int, end: int) -> dict[str, int]:
    """Return how many clicks each placement got in the period."""
    return dict(map(tuple, store.read(query("attribution/clicks"), start=start, end=end)))


def clicks_before_purchases(store: Store, start: int, end: int, window: int) -> list[Click]:
    """Return the period's clicks after which the same person bought anything within `window` milliseconds.

    Each click's customer is the person's canonical id.
    """
    records = store.read(query("attribution/clicks_before_purchases"), start=start, end=end, window=window)
    return [Click(customer, *click) for customer, clicks in records for click in clicks]


def erase_clicks(store: Store, customers: Sequence[str]) -> None:
    """Delete the clicks that were sent under these ids."""
    store.write(query("attribution/erase_clicks"), ids=customers)


def drop_orphan_clicks(store: Store) -> None:
    """Delete the clicks whose views have been unloaded or have expired."""
    with store.session() as session:
        session.run(query("attribution/drop_orphan_clicks")).consume()
