"""Reads the records of event relationships, and writes the difference between two versions of them.

A record is what one load said of an event; event_edges.py explains how a relationship holds both.
Whoever reads records in order to rewrite them holds the store's event lock until the change is applied.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from neo4j import ManagedTransaction

from cartgraph.core.vocabulary import EVENT_TYPES, PURCHASE, STORED_EVENT_TYPES, UNDATED
from cartgraph.cypher import query
from cartgraph.graphstore import event_totals
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.writers.event_edges import (
    EDGE,
    EVENT_PROPERTIES,
    PROPERTIES,
    RECORDS,
    by_type,
    run_bounds,
    to_records,
)

PAIRS_A_PAGE = 10_000


class Selection(NamedTuple):
    """A batch of customer-product pairs whose events are to be rewritten: some customers, and products for each.

    With no `products`, all of the customers' events are meant.
    """

    customers: list[str]
    products: list[list[str]] | None = None


@dataclass
class EdgeChanges:
    """The Cypher statements that turn one version of some event relationships into another, in one transaction.

    `latest_before` and `latest_after` are the times of the latest event in the old and the new version.
    """

    statements: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    visible: bool = False  # whether the events change, and not only the records behind them
    counts: Counter[str] = field(default_factory=Counter)  # the change in the number of events, by type
    latest_before: int | None = None
    latest_after: int | None = None

    @property
    def removed(self) -> int:
        """The net number of views, carts and unrefunded purchases that the change removes."""
        return -sum(self.counts[type] for type in EVENT_TYPES)

    def apply(self, tx: ManagedTransaction) -> None:
        """Run the statements, and adjust the shop's running totals to match."""
        for cypher, parameters in self.statements:
            tx.run(cypher, parameters).consume()
        if self.visible:
            event_totals.adjust(tx, self.counts, self.latest_after, self.latest_before)


def read_records(store: Store, customers: list[str], products: list[list[str]] | None = None) -> pa.Table:
    """Read these customers' stored event records as a `RECORDS` table.

    `products`, if given, has a list for each customer, and limits the result to their events with those products.
    """
    cypher = query("load/stored_events", EVENTS=STORED_EVENT_TYPES)
    return to_records(dict(store.read(cypher, customers=customers, products=products)[0]))


def diff_edges(before: pa.Table, after: pa.Table) -> EdgeChanges:
    """Compare two tables from `to_edges`, and return what to create, update and delete."""
    changes = EdgeChanges(latest_before=latest_event(before), latest_after=latest_event(after))
    created, updated, deleted = after, after.slice(0, 0), before
    if len(before):
        old, new = _properties_by_edge(before), _properties_by_edge(after)
        created = after.filter(pa.array([edge not in old for edge in new], pa.bool_()))
        updated = after.filter(pa.array([old.get(edge, now) != now for edge, now in new.items()], pa.bool_()))
        deleted = before.filter(pa.array([edge not in new for edge in old], pa.bool_()))
        shown = slice(len(EVENT_PROPERTIES))
        changes.visible = any(old.get(edge, now)[shown] != now[shown] for edge, now in new.items())
    changes.visible |= bool(len(created) or len(deleted))
    for name, edges in (("update", updated), ("create", created), ("delete", deleted)):
        properties = () if name == "delete" else PROPERTIES
        changes.statements += [
            (query(f"load/{name}_events", TYPE=type), _query_parameters(part, properties))
            for type, part in by_type(edges)
        ]
    changes.counts.update(count_events(after))
    changes.counts.subtract(count_events(before))
    return changes


def count_events(edges: pa.Table) -> dict[str, int]:
    """Count these relationships' events by type, leaving out those that were undone, such as refunded purchases."""
    sums = edges.group_by("kind", use_threads=False).aggregate([("count", "sum")]).to_pylist()
    return {STORED_EVENT_TYPES[row["kind"]]: row["count_sum"] for row in sums}


def latest_event(edges: pa.Table) -> int | None:
    """Return the time of the latest view, cart or purchase in these relationships."""
    return pc.max(edges["last"].filter(pc.less(edges["kind"], len(EVENT_TYPES)))).as_py()


def pairs_with_loads(store: Store, loads: Collection[int]) -> list[Selection]:
    """Scan the graph for the customers and products that have a record from any of these loads."""
    return _group_selections(store.stream(query("load/pairs_with_loads", EVENTS=STORED_EVENT_TYPES), loads=list(loads)))


def pairs_before(store: Store, time: int) -> list[Selection]:
    """Scan the graph for the customers and products that have a dated event before `time`."""
    return _group_selections(
        store.stream(query("load/pairs_before", EVENTS=STORED_EVENT_TYPES), time=time, undated=UNDATED)
    )


def pairs_with_products(store: Store, given: Mapping[str, Collection[str]]) -> list[Selection]:
    """Find the customer-product pairs whose events were loaded under certain product ids.

    `given` maps a stored product's id to the ids to look for, such as its SKUs or aliases.
    """
    cypher = query("load/pairs_with_products", EVENTS=STORED_EVENT_TYPES)
    return _group_selections(store.stream(cypher, products=list(given), given=list(map(list, given.values()))))


def purchases_of_orders(store: Store, orders: Collection[str]) -> pa.Table:
    """Scan the graph for the records of the purchases with these order ids."""
    selections = _group_selections(store.stream(query("load/pairs_with_orders"), orders=dict.fromkeys(orders, True)))
    records = pa.concat_tables([RECORDS.empty_table(), *(read_records(store, *one) for one in selections)])
    return records.filter((pc.field("kind") == PURCHASE) & pc.field("session").isin(pa.array(orders, pa.string())))


def latest_times(store: Store, count: int) -> list[int]:
    """Scan the graph for the times of its `count` latest views, carts and purchases."""
    return store.read(query("load/latest_times"), count=count)[0]["times"]


def _group_selections(rows: Iterator[Any]) -> list[Selection]:
    """Group rows of a customer and their products into selections that suit one transaction."""
    found, size = list[Selection](), PAIRS_A_PAGE
    for customer, products in rows:
        if size >= PAIRS_A_PAGE:
            customers, lists, size = list[str](), list[list[str]](), 0
            found.append(Selection(customers, lists))
        customers.append(customer)
        lists.append(products)
        size += len(products)
    return found


def _properties_by_edge(edges: pa.Table) -> dict[tuple[object, ...], tuple[object, ...]]:
    """Map each relationship's (customer, product, kind) to the values of its `PROPERTIES`, for comparison."""
    keys, values = (zip(*edges.select(names).to_pydict().values(), strict=True) for names in (EDGE, PROPERTIES))
    return dict(zip(keys, values, strict=True))


def _query_parameters(edges: pa.Table, properties: Sequence[str]) -> dict[str, list[object]]:
    """Return the Cypher parameters that create or update these relationships, as parallel lists.

    There is a list for each relationship property named in `properties`, and lists of the customers and products.
    """
    bounds = run_bounds(edges, "customer_id")
    customers = edges.select(["customer_id", "guest"]).take(bounds[:-1])
    products = edges["product_id"].combine_chunks().dictionary_encode()
    # A property that no edge has goes as an empty list, in which every position reads as null.
    columns: dict[str, list[object]] = {
        name: edges[name].to_pylist() if edges[name].null_count < len(edges) else [] for name in properties
    }
    return columns | {
        "customers": customers["customer_id"].to_pylist(),
        "guests": customers["guest"].to_pylist(),
        "starts": bounds.tolist(),
        "products": products.dictionary.to_pylist(),
        "product": products.indices.to_pylist(),
    }
