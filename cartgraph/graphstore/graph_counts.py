"""Counts the graph's nodes and relationships, from Neo4j's own statistics."""

from cartgraph.core.vocabulary import BOOKKEEPING_LABELS, EVENT_TYPES, LABELS
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store


def count(store: Store, label: str) -> int:
    """Count the nodes of one label."""
    return store.read(query("status/nodes", Label=label))[0]["count"]


def count_nodes(store: Store) -> dict[str, int]:
    """Count cartgraph's nodes by label. One of BOOKKEEPING_LABELS is left out when it has no nodes."""
    counts = {label: count(store, label) for label in (*LABELS, *BOOKKEEPING_LABELS)}
    return {label: found for label, found in counts.items() if found or label in LABELS}


def count_edges(store: Store, type: str) -> int:
    """Count the relationships of one type that start at our nodes."""
    return store.read(query("status/relationships", TYPE=type))[0]["count"]


def count_event_edges(store: Store) -> int:
    """Count the event relationships, each of which may hold several events."""
    return sum(count_edges(store, type) for type in EVENT_TYPES)


def count_relationships(store: Store) -> dict[str, int]:
    """Count our relationships by type."""
    types = [record["type"] for record in store.read(query("status/types"))]
    counts = {type: count_edges(store, type) for type in types}
    return {type: count for type, count in counts.items() if count}


def size(store: Store) -> int:
    """Count our nodes and relationships together."""
    return sum(count_nodes(store).values()) + sum(count_relationships(store).values())


def only_simulated_ids(store: Store) -> bool:
    """Whether every customer and product has an id of the kind that the demo's simulator makes."""
    return not store.read(query("demo/not_simulated"))
