"""The timestamps and counters that loads set on the `Cartgraph` node, and loads' queries about the whole graph."""

import hashlib
import secrets

from neo4j import ManagedTransaction, Record

from cartgraph.core.errors import SettingsError
from cartgraph.core.ids import KEY_FILE, KEY_VARIABLE
from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import STORED_EVENT_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.store import Store


def mark_changed(store: Store, facts: bool, catalogue: bool) -> None:
    """Store the present time as that of the last change, which servers watch in order to refresh their caches.

    `facts` says that a load changed any data, and `catalogue` that it may have changed products, their aliases or
    rules.
    """
    store.write(query("load/mark_changed"), facts=facts, catalogue=catalogue)


def renew_catalogue_version(store: Store) -> None:
    """Tell every process that has cached the catalogue for matching ids to read it again."""
    schema.mark(store, catalogue_version=secrets.token_hex(8))


def add_to_counter(tx: ManagedTransaction, counter: str, amount: int = 1) -> None:
    """Add to one of the counters on the `Cartgraph` node."""
    tx.run(query("load/add_to_counter", Counter=counter), amount=amount).consume()


def require_key(store: Store, key: bytes) -> None:
    """Raise SettingsError if the graph's ids were hashed with a different key.

    The first call records the key's hash. Under a second key, every customer with a hashed id would be stored twice.
    """
    fingerprint = hashlib.sha256(key).hexdigest()[:16]
    if store.write(query("load/mark_key"), fingerprint=fingerprint)[0]["fingerprint"] != fingerprint:
        raise SettingsError(
            f"This graph's addresses were hashed with another key; copy {KEY_FILE} from the home that loaded them, "
            f"or put its text in {KEY_VARIABLE}."
        )


def graph_size(store: Store) -> Record:
    """Return a record of the counts `nodes` and `relationships`, and the flags `has_customers` and `has_events`."""
    return store.read(query("load/size"))[0]


def matched_share(store: Store) -> float | None:
    """Return the share of all events whose product is in a catalogue, or None when there are no events."""
    if not graph_size(store)["has_events"]:
        return None
    with spinner("Matching events to the catalogue"):
        unmatched = store.read(query("load/unmatched_events", EVENTS=STORED_EVENT_TYPES))[0]["events"]
        if not unmatched:
            return 1.0
        events = store.read(query("load/count_events", EVENTS=STORED_EVENT_TYPES))[0]["events"]
    return (events - unmatched) / events
