"""Copies the graph out of Neo4j and into it, in batches that JSON can hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from cartgraph.core.errors import DatabaseError
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.schema import OUR_LABELS

ROWS = 5000
# Property types that JSON cannot hold, but that the write queries can rebuild from their text.
TYPES_AS_TEXT = {f"{name} NOT NULL" for name in ("ZONED DATETIME", "LOCAL DATETIME", "DATE", "DURATION")}


class Batch(NamedTuple):
    """Nodes of one label, or relationships of one type between two labels."""

    names: list[str]  # [label], or [type, start label, end label]
    rows: list[list[Any]]  # [id, other labels, properties], or [start id, end id, properties]

    @property
    def holds_nodes(self) -> bool:
        return len(self.names) == 1


def read_nodes(store: Store, labels: Iterable[str]) -> Iterator[Batch]:
    """Yield every node that has one of these labels."""
    for label in labels:
        records = store.stream(query("backup/read_nodes", Label=label), label=label)
        while rows := [list(record) for record in islice(records, ROWS)]:
            yield _checked_batch([label], rows)


def read_relationships(store: Store) -> Iterator[Batch]:
    """Yield every relationship between two of our nodes."""
    waiting: dict[tuple[str, ...], list[list[Any]]] = defaultdict(list)
    for start, start_id, edges in store.stream(query("backup/read_edges", Ours=OUR_LABELS), ours=OUR_LABELS):
        for type, end, end_id, properties in edges:
            waiting[type, start, end].append([start_id, end_id, properties])
            if len(waiting[type, start, end]) == ROWS:
                yield _checked_batch([type, start, end], waiting.pop((type, start, end)))
    yield from (_checked_batch(list(names), rows) for names, rows in waiting.items())


def write_batch(store: Store, batch: Batch) -> None:
    """Write one batch. A relationship's two nodes must exist already."""
    if batch.holds_nodes:
        store.write(query("backup/write_nodes", Label=batch.names[0]), rows=batch.rows)
    else:
        type, start, end = batch.names
        store.write(query("backup/write_edges", TYPE=type, Start=start, End=end), rows=batch.rows)


def _checked_batch(names: list[str], rows: list[list[Any]]) -> Batch:
    """Make a batch, and refuse any value that a restore could not write back, which another program must have added."""
    for id, _, properties in rows:
        if not isinstance(id, str):
            raise DatabaseError(f"A {names[0]} node has no text as its id; give it one or delete it, then back up.")
        for key, _, *type in properties:
            if type and type[0] not in TYPES_AS_TEXT:
                raise DatabaseError(
                    f"The property {key} of {names[0]} is a {type[0].replace(' NOT NULL', '')}, "
                    "which a backup cannot hold; remove it, or store it as text or numbers."
                )
    return Batch(names, rows)
