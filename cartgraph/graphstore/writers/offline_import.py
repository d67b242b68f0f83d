"""A large first log, through Neo4j's offline importer, which builds new files several times faster than Bolt writes.

What the graph holds already is copied into those files. They replace the old ones only when they are whole, and only
if nobody wrote meanwhile, so a failure or a kill leaves the graph as it was.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.errors import DatabaseError
from cartgraph.core.runtime.progress import log, progress, spinner
from cartgraph.core.settings.database import DatabaseSettings
from cartgraph.cypher import query
from cartgraph.graphstore.administration.rebuild import AS_BOLT, holds_only
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.schema import OUR_LABELS
from cartgraph.graphstore.server import Server
from cartgraph.graphstore.writers.event_edges import edges_of, resolve_events, starts_of
from cartgraph.graphstore.writers.import_files import CannotImport, ImportFiles
from cartgraph.graphstore.writers.load_markers import graph_size
from cartgraph.graphstore.writers.nodes import LINKED_LABELS, Products

BYTES_AN_EVENT = 400


def suits(store: Store, events: int) -> bool:
    """Whether the graph has no events and nothing of anyone else's, and is small enough to be worth copying."""
    size = graph_size(store)
    small = size["nodes"] + size["relationships"] < events
    return small and not size["has_events"] and holds_only(store, OUR_LABELS)


def add_products(store: Store, files: ImportFiles, products: Products) -> None:
    """New products go straight to the files. The few nodes that they link to are made now, and copied later."""
    store.transaction(products.merge_ends)
    for properties in products.properties.values():
        files.node("Product", properties)
    for type, ends in products.links.items():
        for id, others in ends.items():
            for other in others:
                files.relationship("Product", id, type, LINKED_LABELS[type], other, {})


def add_events(store: Store, files: ImportFiles, batches: Iterable[pa.Table]) -> None:
    any_known, last = graph_size(store)["has_customers"], None
    for batch in batches:
        edges = edges_of(resolve_events(batch))
        files.edges(edges)
        people = edges.take(starts_of(edges, "customer_id")[:-1])
        ids = people["customer_id"]
        known = store.read(query("load/known_customers"), ids=ids.to_pylist())[0]["ids"] if any_known else []
        # One customer's events may straddle two batches.
        people = people.filter(pc.invert(pc.is_in(ids, pa.array([last, *known], pa.string()))))
        files.customers(people["customer_id"], people["guest"])
        last = ids[-1].as_py()


def replace_graph(store: Store, server: Server, settings: DatabaseSettings, files: ImportFiles, events: int) -> None:
    """Make the graph what it is now and what the files hold. The server restarts."""
    untouched = _last_write(store)

    def ready() -> None:
        if _last_write(store) != untouched or not holds_only(store, OUR_LABELS):
            raise CannotImport("someone else wrote to the database meanwhile")

    size = graph_size(store)
    with progress("Copying the catalogue", size["nodes"] + size["relationships"]) as advance:
        for labels, properties in _rows(store, "load/all_nodes", advance):
            if len(labels) != 1 or not isinstance(properties.get("id"), str):
                raise CannotImport("the graph has nodes that cartgraph did not write")
            files.node(labels[0], properties)
        for row in _rows(store, "load/all_relationships", advance):
            files.relationship(*row)
    files.close()
    log.info("Importing offline; Neo4j restarts at the end")
    old = server.running()
    try:
        with spinner("Importing"):
            server.rebuild(settings, [*AS_BOLT, "--bad-tolerance=0", *files.arguments], files.folder, ready)
    except DatabaseError as error:
        if server.running() != old:
            raise
        raise CannotImport(str(error).rstrip(".")) from None
    with spinner("Indexing"):
        store.take_lock()


def _rows(store: Store, name: str, advance: Callable[[float], None]) -> Iterator[Any]:
    for record in store.stream(query(name)):
        yield from record["rows"]
        advance(len(record["rows"]))


def _last_write(store: Store) -> frozenset[str]:
    """A bookmark names the last transaction that the server committed."""
    with store.session() as session:
        session.run(query("load/size")).consume()
        return session.last_bookmarks().raw_values
