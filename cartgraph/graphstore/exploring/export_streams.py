"""Streams the whole graph out of Neo4j, with one row in memory at a time."""

from collections.abc import Iterator
from typing import Any

from cartgraph.core.vocabulary import DUPLICATE, LABELS, RESULT_TYPES, UNDATED, UNKNOWN_PRICE
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.exploring.subgraph import Edge, Vertex

TRIPLE_COLUMNS = ("subject", "predicate", "object", "subject_type", "object_type")
EVENT_COLUMNS = ("customer_id", "time", "session_id", "quantity", "price")


def all_vertices(store: Store) -> Iterator[Vertex]:
    """Yield every customer, product and attribute."""
    for label in LABELS:
        for (node,) in store.stream(query("export/nodes", Label=label), label=label):
            yield Vertex(**node)


def all_edges(store: Store) -> Iterator[Edge]:
    """Yield every loaded fact and every edge of the published lists."""
    for source, relation, target, properties in store.stream(query("export/edges", Ours=LABELS), labels=LABELS):
        yield Edge(source, relation, target, **properties)


def all_triples(store: Store) -> Iterator[tuple[Any, ...]]:
    """Yield a row of `TRIPLE_COLUMNS` and `EVENT_COLUMNS` for every loaded fact and event."""
    cypher = query("export/triples", Ours=LABELS)
    return store.stream(
        cypher, labels=LABELS, results=RESULT_TYPES, undated=UNDATED, duplicate=DUPLICATE, unknown_price=UNKNOWN_PRICE
    )
