"""How much the graph holds."""

from cartgraph.core.runtime.progress import spinner
from cartgraph.core.vocabulary import BOOKKEEPING_LABELS, EVENT_NAMES, EVENT_TYPES, LABELS
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store


def count(store: Store, label: str) -> int:
    return store.read(query("status/nodes", Label=label))[0]["count"]


def count_nodes(store: Store) -> dict[str, int]:
    """By label. Those that many shops never have are left out when there are none."""
    counts = {label: count(store, label) for label in (*LABELS, *BOOKKEEPING_LABELS)}
    return {label: found for label, found in counts.items() if found or label in LABELS}


def count_edges(store: Store, type: str) -> int:
    return store.read(query("status/relationships", TYPE=type))[0]["count"]


def count_event_edges(store: Store) -> int:
    """Known at once, unlike the number of events, of which an edge may hold several."""
    return sum(count_edges(store, type) for type in EVENT_TYPES)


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
    with spinner("Counting events"):
        found = [store.read(query("status/events", TYPE=type))[0] for type in EVENT_TYPES]
    latest = max((kind["latest"] for kind in found if kind["latest"] is not None), default=None)
    return {name: kind["count"] for name, kind in zip(EVENT_NAMES, found, strict=True)}, latest


def only_simulated_ids(store: Store) -> bool:
    return not store.read(query("demo/not_simulated"))
