"""Loads a large first log with Neo4j's offline importer, which is several times faster than writing over Bolt.

What the graph holds already is copied into new database files. They replace the old ones only when they are whole,
and only if nobody wrote meanwhile, so a failure or a kill leaves the graph as it was.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.errors import DatabaseError
from cartgraph.core.runtime.progress import log, progress, spinner
from cartgraph.core.settings.database import DatabaseSettings
from cartgraph.core.vocabulary import EVENT_NAMES, EVENT_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore.administration.rebuild import AS_BOLT, holds_only
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.event_totals import EventTotals
from cartgraph.graphstore.schema import OUR_LABELS, STATE_LABEL
from cartgraph.graphstore.server import Server
from cartgraph.graphstore.writers.event_edges import run_bounds
from cartgraph.graphstore.writers.events import count_events, latest_event
from cartgraph.graphstore.writers.import_files import CannotImport, ImportFiles
from cartgraph.graphstore.writers.load_markers import graph_size
from cartgraph.graphstore.writers.nodes import LINKED_LABELS, ProductBatch, existing

BYTES_AN_EVENT = 400


def is_suitable(store: Store, events: int) -> bool:
    """Return whether a load of this many events can use the offline importer.

    The graph must have no events and no other program's data, and be small enough to be worth copying.
    """
    size = graph_size(store)
    small = size["nodes"] + size["relationships"] < events
    return small and not size["has_events"] and holds_only(store, OUR_LABELS)


def add_products(store: Store, files: ImportFiles, products: ProductBatch) -> None:
    """Write new products to the import files. The few nodes that they link to are made in Neo4j, and copied later."""
    store.transaction(products.merge_linked_nodes)
    for properties in products.properties.values():
        files.node("Product", properties)
    for type, ends in products.links.items():
        for id, others in ends.items():
            for other in others:
                files.relationship("Product", id, type, LINKED_LABELS[type], other, {})


def add_events(store: Store, files: ImportFiles, batches: Iterable[pa.Table]) -> EventTotals:
    """Write batches of event relationships, and their new customers, to the import files, and return their totals.

    No customer may be in two batches.
    """
    any_known, counts, latest = graph_size(store)["has_customers"], Counter[str](), list[int | None]()
    for edges in batches:
        files.edges(edges)
        customers = edges.select(["customer_id", "guest"]).take(run_bounds(edges, "customer_id")[:-1])
        if any_known:
            known = list(existing(store, "Customer", customers["customer_id"].to_pylist()))
            customers = customers.filter(~pc.field("customer_id").isin(pa.array(known, pa.string())))
        files.customers(customers["customer_id"], customers["guest"])
        counts.update(count_events(edges))
        latest.append(latest_event(edges))
    by_name = {name: counts[type] for name, type in zip(EVENT_NAMES, EVENT_TYPES, strict=True)}
    return EventTotals(by_name, max((time for time in latest if time is not None), default=None))


def replace_graph(
    store: Store, server: Server, settings: DatabaseSettings, files: ImportFiles, totals: EventTotals
) -> None:
    """Copy the present graph into the files, import them, and restart the server on the result."""
    untouched = _last_write(store)

    def require_unchanged() -> None:
        """Raise `CannotImport` if the database was written to after the copy began."""
        if _last_write(store) != untouched or not holds_only(store, OUR_LABELS):
            raise CannotImport("someone else wrote to the database meanwhile")

    size = graph_size(store)
    with progress("Copying the catalogue", size["nodes"] + size["relationships"]) as advance:
        for labels, properties in _stream_rows(store, "load/all_nodes", advance):
            if len(labels) != 1 or not isinstance(properties.get("id"), str):
                raise CannotImport("the graph has nodes that cartgraph did not write")
            if labels == [STATE_LABEL]:
                properties |= {"event_counts": list(totals.counts.values()), "latest_event": totals.latest}
            files.node(labels[0], properties)
        for row in _stream_rows(store, "load/all_relationships", advance):
            files.relationship(*row)
    files.close()
    log.info("Importing offline; Neo4j restarts at the end")
    old = server.running()
    try:
        with spinner("Importing"):
            server.rebuild(settings, [*AS_BOLT, "--bad-tolerance=0", *files.arguments], files.folder, require_unchanged)
    except DatabaseError as error:
        if server.running() != old:
            raise
        raise CannotImport(str(error).rstrip(".")) from None
    with spinner("Indexing"):
        store.take_lock()


def _stream_rows(store: Store, name: str, advance: Callable[[float], None]) -> Iterator[Any]:
    """Yield the rows of the query `name`, whose records each hold many, and report the progress to `advance`."""
    for record in store.stream(query(name)):
        yield from record["rows"]
        advance(len(record["rows"]))


def _last_write(store: Store) -> frozenset[str]:
    """Return a bookmark, which names the last transaction that the server committed."""
    with store.session() as session:
        session.run(query("load/size")).consume()
        return session.last_bookmarks().raw_values
