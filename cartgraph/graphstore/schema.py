"""Whose database it is: the `Cartgraph` node, the graph's format number and the constraints."""

from collections.abc import Iterable

from neo4j import ManagedTransaction

from cartgraph.core.errors import DatabaseError
from cartgraph.core.vocabulary import BOOKKEEPING_LABELS, LABELS
from cartgraph.cypher import query
from cartgraph.graphstore.connection.connection import Connection

FORMAT = 1
STATE_LABEL = "Cartgraph"
SHOP_LABELS = (*LABELS, *BOOKKEEPING_LABELS)
OUR_LABELS = (STATE_LABEL, *SHOP_LABELS)
RESTORE = "db restore"  # the one job that may write to a half-restored graph


def check(store: Connection) -> None:
    """Refuse a database that a newer cartgraph wrote, or in which someone else uses our labels."""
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


def claim(store: Connection, job: str) -> None:
    """Mark the database as ours, and make the constraints and the index. Call it under the writers' lock."""
    (found,) = store.write(query("schema/claim"), format=FORMAT)
    if found["restoring"] and job != RESTORE:
        raise DatabaseError("A restore was cut short and left half a graph; run `cartgraph db restore --replace FILE`.")
    constrain(store, OUR_LABELS)
    store.write(query("schema/index"))


def constrain(store: Connection, labels: Iterable[str]) -> None:
    """Make `id` unique within each label, which also indexes it."""
    done = {record["label"] for record in store.read(query("schema/constrained"))}

    def create(tx: ManagedTransaction) -> None:
        for label in missing:
            tx.run(query("schema/constrain", Label=label, Name=f"cartgraph_{label}_id")).consume()

    if missing := [label for label in labels if label not in done]:
        store.transaction(create)


def mark(store: Connection, **marks: object) -> None:
    """Set properties of the claim node. None removes one."""
    store.write(query("schema/mark"), marks=marks)


def is_empty(store: Connection) -> bool:
    """Whether the database has none of a shop's nodes."""
    return not store.read(query("schema/owner", Ours=SHOP_LABELS))[0]["labels"]


def clear(store: Connection, **marks: object) -> None:
    """Delete the shop's graph, and leave other people's nodes. The claim stays, with `marks` as its properties."""
    store.write(query("schema/reset"), marks=marks, format=FORMAT)
    with store.session() as session:
        session.run(query("schema/clear_edges", Ours=OUR_LABELS)).consume()
        session.run(query("schema/clear_nodes", Ours=SHOP_LABELS)).consume()
