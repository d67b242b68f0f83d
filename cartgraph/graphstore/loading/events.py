"""Merges events into the relationships that the graph already has."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from neo4j import ManagedTransaction

from cartgraph.core.vocabulary import UNKNOWN_PRICE
from cartgraph.cypher import query
from cartgraph.graphstore.loading.edges import (
    EDGE,
    EVENTS,
    PAIR,
    PROPERTIES,
    TYPES,
    by_type,
    edges_of,
    settled,
    starts_of,
)
from cartgraph.graphstore.store import Store

STORED = -1  # the `source` of events that were read back
CUSTOMERS_A_MOVE = 2000


def write_events(store: Store, events: pa.Table) -> int:
    """Store events, in the columns of EVENTS and in order of customer, whose products exist.

    Returns how many relationships were made or changed. The caller is the one writer.
    """
    events = events.cast(EVENTS)
    starts = starts_of(events, "customer_id")
    customers = events["customer_id"].take(starts[:-1])
    (found,) = store.read(query("load/known_customers"), ids=customers.to_pylist())
    known = np.array(found["positions"], np.int64)
    stored = EVENTS.empty_table()
    if len(known):
        products = pa.ListArray.from_arrays(starts.astype(np.int32), events["product_id"].combine_chunks())
        stored = _read_events(store, customers.take(known).to_pylist(), products.take(known).to_pylist())
    edges = edges_of(settled(pa.concat_tables([events, stored])))
    altered = edges.slice(0, 0)
    if len(stored):
        before, after = _by_edge(edges_of(settled(stored))), _by_edge(edges)
        altered = edges.filter([before.get(edge, now) != now for edge, now in after.items()])
        edges = edges.filter([edge not in before for edge in after])

    def work(tx: ManagedTransaction) -> None:
        for name, table in (("load/update_events", altered), ("load/create_events", edges)):
            for type, part in by_type(table):
                tx.run(query(name, TYPE=type), _parameters(part)).consume()

    if len(altered) or len(edges):
        store.transaction(work)
    return len(altered) + len(edges)


def move_events(store: Store, targets: Mapping[str, str]) -> None:
    """Hand each of these products' events to its target. All of a customer's move together, so that they add up."""
    while (pairs := store.read(query("load/products_of"), products=list(targets), limit=CUSTOMERS_A_MOVE)[0])[
        "customers"
    ]:
        events = _read_events(store, pairs["customers"], pairs["products"], source=0).sort_by("customer_id")
        moved = pa.array([targets[id] for id in events["product_id"].to_pylist()])
        write_events(store, events.set_column(EVENTS.get_field_index("product_id"), "product_id", moved))
        store.write(query("load/delete_events"), **pairs.data())


def _read_events(store: Store, customers: list[str], products: list[list[str]], source: int = STORED) -> pa.Table:
    """Relationships back to a row an event."""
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
        "source": np.full(len(owner), source),
    }
    return pa.table(columns).select(EVENTS.names).cast(EVENTS)


def _by_edge(edges: pa.Table) -> dict[tuple[object, ...], tuple[object, ...]]:
    keys, values = (zip(*edges.select(names).to_pydict().values(), strict=True) for names in (EDGE, PROPERTIES))
    return dict(zip(keys, values, strict=True))


def _parameters(edges: pa.Table) -> dict[str, list[object]]:
    starts = starts_of(edges, "customer_id")
    customers = edges.take(starts[:-1])
    # A property that no edge has goes as an empty list, in which every position reads as null.
    properties = {name: edges[name].to_pylist() if edges[name].null_count < len(edges) else [] for name in PROPERTIES}
    return properties | {
        "customers": customers["customer_id"].to_pylist(),
        "guests": customers["guest"].to_pylist(),
        "starts": starts.tolist(),
        "products": edges["product_id"].to_pylist(),
    }
