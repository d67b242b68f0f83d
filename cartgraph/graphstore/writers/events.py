"""Merges events into the relationships that the graph already has."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from neo4j import ManagedTransaction

from cartgraph.core.vocabulary import UNKNOWN_PRICE
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.writers.event_edges import (
    EDGE,
    EVENTS,
    PAIR,
    PROPERTIES,
    TYPES,
    by_type,
    edges_of,
    resolve_events,
    starts_of,
)
from cartgraph.graphstore.writers.load_markers import graph_size

STORED = -1  # the `source` of events that were read back
CUSTOMERS_A_MOVE = 2000

Statement = tuple[str, dict[str, list[object]]]


def write_events(store: Store, batches: Iterable[pa.Table]) -> bool:
    """Store events whose products exist, and say whether the graph changed. The caller is the one writer.

    Batches have the columns of EVENTS, are in order of customer, and never share a customer and product. So each can
    be worked out while the server writes the one before.
    """
    merging, changed = graph_size(store)["has_events"], False
    with ThreadPoolExecutor(1) as writer:
        writing = writer.submit(lambda: None)
        for batch in batches:
            if statements := _statements(store, batch.cast(EVENTS), merging):
                writing.result()
                writing, changed = writer.submit(store.transaction, partial(run_statements, statements)), True
        writing.result()
    return changed


def _statements(store: Store, events: pa.Table, merging: bool) -> list[Statement]:
    """What adds the new relationships and updates those that change."""
    stored = EVENTS.empty_table()
    if merging:
        starts = starts_of(events, "customer_id")
        products = pa.ListArray.from_arrays(starts.astype(np.int32), events["product_id"].combine_chunks())
        stored = read_events(store, events["customer_id"].take(starts[:-1]).to_pylist(), products.to_pylist())
    new = edges_of(resolve_events(pa.concat_tables([events, stored])))
    altered = new.slice(0, 0)
    if len(stored):
        before, after = _by_edge(edges_of(resolve_events(stored))), _by_edge(new)
        altered = new.filter([before.get(edge, now) != now for edge, now in after.items()])
        new = new.filter([edge not in before for edge in after])
    return edge_statements("load/update_events", altered) + edge_statements("load/create_events", new)


def edge_statements(name: str, edges: pa.Table) -> list[Statement]:
    return [(query(name, TYPE=type), _parameters(part)) for type, part in by_type(edges)]


def run_statements(statements: list[Statement], tx: ManagedTransaction) -> None:
    for cypher, parameters in statements:
        tx.run(cypher, parameters).consume()


def move_events(store: Store, targets: Mapping[str, str], adding: bool) -> None:
    """Hand each of these products' events to its target. All of a customer's move together.

    Equal events of two variants are `adding`: they are two lines of an order. Those of two aliases are one.
    """
    while (pairs := store.read(query("load/products_of"), products=list(targets), limit=CUSTOMERS_A_MOVE)[0])[
        "customers"
    ]:
        events = read_events(store, pairs["customers"], pairs["products"], source=0).sort_by("customer_id")
        if not adding:
            apart = events["product_id"].combine_chunks().dictionary_encode().indices
            events = events.set_column(EVENTS.get_field_index("source"), "source", apart)
        moved = pa.array([targets[id] for id in events["product_id"].to_pylist()])
        write_events(store, [events.set_column(EVENTS.get_field_index("product_id"), "product_id", moved)])
        store.write(query("load/delete_events"), **pairs.data())


def read_events(
    store: Store, customers: list[str], products: list[list[str]] | None = None, source: int = STORED
) -> pa.Table:
    """Relationships back to a row an event: each customer's with their own list of products, or with any."""
    (edges,) = store.read(query("load/stored_events"), customers=customers, products=products)
    sizes = [len(times) for times in edges["times"]]
    owner = np.repeat(np.arange(len(sizes)), sizes)

    def flat(name: str, usual: object) -> list[object]:
        return [value for values, size in zip(edges[name], sizes, strict=True) for value in values or [usual] * size]

    columns = {name: pa.array(edges[name], pa.string()).take(owner) for name in PAIR} | {
        "guest": np.zeros(len(owner), bool),
        "kind": pc.index_in(pa.array(edges["types"], pa.string()), pa.array(TYPES)).take(owner),
        "time": flat("times", None),
        "session": flat("sessions", ""),
        "quantity": flat("quantities", 1.0),
        "price": flat("prices", UNKNOWN_PRICE),
        "origin": flat("origins", ""),
        "source": np.full(len(owner), source),
    }
    return pa.table(columns).select(EVENTS.names).cast(EVENTS)


def _by_edge(edges: pa.Table) -> dict[tuple[object, ...], tuple[object, ...]]:
    keys, values = (zip(*edges.select(names).to_pydict().values(), strict=True) for names in (EDGE, PROPERTIES))
    return dict(zip(keys, values, strict=True))


def _parameters(edges: pa.Table) -> dict[str, list[object]]:
    starts = starts_of(edges, "customer_id")
    customers, products = edges.take(starts[:-1]), edges["product_id"].combine_chunks().dictionary_encode()
    # A property that no edge has goes as an empty list, in which every position reads as null.
    properties: dict[str, list[object]] = {
        name: edges[name].to_pylist() if edges[name].null_count < len(edges) else [] for name in PROPERTIES
    }
    return properties | {
        "customers": customers["customer_id"].to_pylist(),
        "guests": customers["guest"].to_pylist(),
        "starts": starts.tolist(),
        "products": products.dictionary.to_pylist(),
        "product": products.indices.to_pylist(),
    }
