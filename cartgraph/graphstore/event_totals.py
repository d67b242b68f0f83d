"""Running totals of the shop's events, kept on the `Cartgraph` node so that `status` need not scan the graph.

Whatever changes event relationships adjusts the totals in the same transaction, so they agree even after a crash.
"""

from collections.abc import Mapping
from typing import NamedTuple

from neo4j import ManagedTransaction

from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import EVENT_NAMES, EVENT_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.store import Store


class EventTotals(NamedTuple):
    """How many events the graph holds, and how recent they are."""

    counts: dict[str, int]  # by kind, less refunded purchases
    latest: int | None  # in milliseconds; None when no event is dated


def read_totals(store: Store) -> EventTotals:
    """Read the stored totals. A graph that lacks them, or whose latest event was just deleted, is scanned."""
    records = store.read(query("status/totals"))
    if not records or records[0]["counts"] is None or records[0]["stale"]:
        return scan_totals(store)
    return EventTotals(dict(zip(EVENT_NAMES, records[0]["counts"], strict=True)), records[0]["latest"])


def scan_totals(store: Store) -> EventTotals:
    """Work the totals out from every event relationship, which takes seconds for each million."""
    with spinner("Counting events"):
        found = [store.read(query("status/events", TYPE=type))[0] for type in EVENT_TYPES]
    latest = max((kind["latest"] for kind in found if kind["latest"] is not None), default=None)
    return EventTotals({name: kind["count"] for name, kind in zip(EVENT_NAMES, found, strict=True)}, latest)


def recount(store: Store) -> None:
    """Count the events by scanning the graph, and store the totals. Nothing else may write events meanwhile."""
    counts, latest = scan_totals(store)
    schema.mark(store, event_counts=list(counts.values()), latest_event=latest, latest_event_stale=None)


def adjust(
    tx: ManagedTransaction, changes: Mapping[str, int], latest_added: int | None, latest_removed: int | None = None
) -> None:
    """Update the stored totals within the transaction that changes event relationships.

    `changes` maps a relationship type to the change in its number of events. `latest_added` is the time of the latest
    event in the changed relationships as they are now, and `latest_removed` is the same before the change. A job that
    removes events calls `refresh_latest` when it has finished.
    """
    deltas = [int(changes.get(type, 0)) for type in EVENT_TYPES]
    tx.run(query("status/adjust_totals"), deltas=deltas, added=latest_added, removed=latest_removed).consume()


def refresh_latest(store: Store) -> None:
    """If the latest event was deleted, scan for the new latest time and store it. Events may be posted meanwhile."""
    if any(record["stale"] for record in store.read(query("status/totals"))):
        schema.mark(store, latest_event=None)
        store.write(query("status/set_latest"), latest=scan_totals(store).latest)
