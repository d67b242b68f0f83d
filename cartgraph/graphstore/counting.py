"""How much the graph holds."""

from contextlib import AbstractContextManager
from typing import Any

from cartgraph.core.progress import waiting
from cartgraph.core.vocabulary import EVENT_NAMES, EVENT_TYPES, KEEPING_LABELS, LABELS
from cartgraph.cypher import query
from cartgraph.graphstore.store import Store

SCANNED_A_SECOND = 400_000  # edges, for the estimate


def count(store: Store, label: str) -> int:
    return store.read(query("status/nodes", Label=label))[0]["count"]


def count_nodes(store: Store) -> dict[str, int]:
    """By label. Those that many shops never have are left out when there are none."""
    counts = {label: count(store, label) for label in (*LABELS, *KEEPING_LABELS)}
    return {label: found for label, found in counts.items() if found or label in LABELS}


def count_edges(store: Store, type: str) -> int:
    return store.read(query("status/relationships", TYPE=type))[0]["count"]


def count_event_edges(store: Store) -> int:
    """Known at once, unlike the number of events, of which an edge may hold several."""
    return sum(count_edges(store, type) for type in EVENT_TYPES)


def scanning(store: Store, title: str) -> AbstractContextManager[None]:
    """Progress for queries that pass over every event."""
    return waiting(title, count_event_edges(store) / SCANNED_A_SECOND)


def count_relationships(store: Store) -> dict[str, int]:
    """By type, without those of other people's nodes."""
    types = [record["type"] for record in store.read(query("status/types"))]
    counts = {type: count_edges(store, type) for type in types}
    return {type: count for type, count in counts.items() if count}


def size(store: Store) -> int:
    """Our nodes and relationships together."""
    return sum(count_nodes(store).values()) + sum(count_relationships(store).values())


def count_events(store: Store) -> tuple[dict[str, int], int | None]:
    """The events that stand, by kind, and the time of the latest in seconds."""
    with scanning(store, "Counting events"):
        found = [store.read(query("status/events", TYPE=type))[0] for type in EVENT_TYPES]
    latest = max((kind["latest"] for kind in found if kind["latest"] is not None), default=None)
    return {name: kind["count"] for name, kind in zip(EVENT_NAMES, found, strict=True)}, latest


def claim_properties(store: Store) -> dict[str, Any]:
    """The claim node's properties, with `published` and the server's `now` in seconds. Empty before the first write."""
    found = store.read(query("status/shop"))
    return found[0]["shop"] if found else {}


def only_simulated_ids(store: Store) -> bool:
    return not store.read(query("demo/not_simulated"))
