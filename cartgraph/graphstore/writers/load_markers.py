"""What loads leave on the `Cartgraph` node, and what they ask of the graph as a whole."""

import hashlib

from neo4j import Record

from cartgraph.core.errors import SettingsError
from cartgraph.core.ids import KEY_FILE, KEY_VARIABLE
from cartgraph.core.runtime.progress import spinner
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store


def mark_loaded(store: Store) -> None:
    store.write(query("load/mark_loaded"))


def require_key(store: Store, key: bytes) -> None:
    """Refuse a second hashing key, under which every customer would be stored twice."""
    fingerprint = hashlib.sha256(key).hexdigest()[:16]
    if store.write(query("load/mark_key"), fingerprint=fingerprint)[0]["fingerprint"] != fingerprint:
        raise SettingsError(
            f"This graph's addresses were hashed with another key; copy {KEY_FILE} from the home that loaded them, "
            f"or put its text in {KEY_VARIABLE}."
        )


def graph_size(store: Store) -> Record:
    """`nodes`, `relationships`, `has_customers` and `has_events`."""
    return store.read(query("load/size"))[0]


def matched_share(store: Store) -> float | None:
    """The share of all events whose product is in a catalogue, or None when there are no events."""
    if not graph_size(store)["has_events"]:
        return None
    with spinner("Matching events to the catalogue"):
        unmatched = store.read(query("load/unmatched_events"))[0]["events"]
        if not unmatched:
            return 1.0
        events = store.read(query("load/count_events"))[0]["events"]
    return (events - unmatched) / events
