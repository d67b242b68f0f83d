"""The database's schema: its constraints, its format number, and the `Cartgraph` node.

That one node marks the database as cartgraph's, and its properties hold the shop's state.
"""

from collections.abc import Collection, Iterable

from neo4j import ManagedTransaction

from cartgraph.core.errors import Busy, DatabaseError
from cartgraph.core.vocabulary import BOOKKEEPING_LABELS, LABELS
from cartgraph.cypher import names_in_library, query
from cartgraph.graphstore.connection.connection import Connection

FORMAT = 2
STATE_LABEL = "Cartgraph"
SHOP_LABELS = (*LABELS, *BOOKKEEPING_LABELS)
OUR_LABELS = (STATE_LABEL, *SHOP_LABELS)
RESTORE = "db restore"  # the one job that may write to a half-restored graph
HALF_RESTORED = (
    "A restore is under way, or was cut short and left half a graph; "
    "wait for it, or run `cartgraph db restore --replace FILE`."
)


def check(store: Connection) -> int:
    """Return the graph's format number, which is the current one for a new database.

    Raises DatabaseError if a newer cartgraph wrote the graph, or if another program uses our labels in it.
    """
    (found,) = store.read(query("schema/owner", Ours=SHOP_LABELS))
    if found["format"] is None:
        if clashing := sorted(set(found["labels"]) & set(SHOP_LABELS)):
            raise DatabaseError(
                f"{store.name} has {' and '.join(clashing)} nodes that cartgraph did not write; "
                "give cartgraph a database of its own, such as the managed one with NEO4J_URI unset, and read yours "
                "with `cartgraph load events --cypher QUERY --from URI` (docs/existing-graph.md)."
            )
    elif found["format"] > FORMAT:
        raise DatabaseError(
            f"The graph in {store.name} has format {found['format']} and this cartgraph reads up to {FORMAT}; "
            "upgrade cartgraph."
        )
    return found["format"] or FORMAT


def claim(store: Connection, job: str) -> None:
    """Set the database up for cartgraph: create the `Cartgraph` node, the constraints and the index.

    It is safe to repeat. Raises DatabaseError if the graph is half restored, unless `job` is the restore itself.
    """
    (found,) = store.write(query("schema/claim"), format=FORMAT)
    if found["restoring"] and job != RESTORE:
        raise DatabaseError(HALF_RESTORED)
    constrain(store, OUR_LABELS)
    store.write(query("schema/index"))
    store.write(query("schema/declare_names"), **names_in_library())


def constrain(store: Connection, labels: Iterable[str]) -> None:
    """Create a uniqueness constraint on `id` for each of the labels that lacks one. That also indexes it."""

    def create(tx: ManagedTransaction) -> None:
        """Create the missing constraints, in one transaction."""
        for label in missing:
            tx.run(query("schema/constrain", Label=label, Name=f"cartgraph_{label}_id")).consume()

    if missing := unconstrained(store, labels):
        store.transaction(create)


def unconstrained(store: Connection, labels: Iterable[str]) -> list[str]:
    """Return those of the labels that lack their uniqueness constraint."""
    done = {record["label"] for record in store.read(query("schema/constrained"))}
    return [label for label in labels if label not in done]


def require_whole(store: Connection) -> None:
    """Raise `Busy` if the graph is half restored, and so not fit to train on or export."""
    if any(record["restoring"] for record in store.read(query("schema/readiness"))):
        raise Busy(HALF_RESTORED)


def takes_posts(store: Connection) -> bool:
    """Return whether posted events can be written: the database is set up, with the current format and constraints.

    Raises `Busy` during a restore.
    """
    records = store.read(query("schema/readiness"))
    if records and records[0]["restoring"]:
        raise Busy(HALF_RESTORED)
    return bool(records) and records[0]["format"] == FORMAT and not unconstrained(store, OUR_LABELS)


def mark(store: Connection, **marks: object) -> None:
    """Set properties of the `Cartgraph` node, which holds the shop's state. None removes one."""
    store.write(query("schema/mark"), marks=marks)


def is_empty(store: Connection) -> bool:
    """Whether the database has none of a shop's nodes."""
    return not store.read(query("schema/owner", Ours=SHOP_LABELS))[0]["labels"]


def clear(store: Connection, keep: Collection[str] = (), **marks: object) -> None:
    """Delete all the shop's relationships, and its nodes except those with the labels in `keep`.

    The `Cartgraph` node stays, with only its id, the format number and `marks` as its properties.
    """
    store.write(query("schema/reset"), marks=marks, format=FORMAT)
    deleted = tuple(label for label in SHOP_LABELS if label not in keep)
    with store.session() as session:
        session.run(query("schema/clear_edges", Ours=OUR_LABELS)).consume()
        session.run(query("schema/clear_nodes", Ours=deleted)).consume()
