"""Converts the driver's nodes, relationships and paths into plain, printable values."""

from dataclasses import dataclass
from typing import Any

from neo4j import ManagedTransaction, graph
from neo4j.time import DateTime

from cartgraph.core.vocabulary import LABELS
from cartgraph.graphstore.connection.store import Store


@dataclass(frozen=True)
class Node:
    """A node's label, id and display name."""

    label: str
    id: str
    name: str | None

    def __str__(self) -> str:
        return f"({self.label} {self.name or self.id})"


@dataclass(frozen=True)
class Step:
    """One relationship, in the direction in which the graph holds it."""

    subject: Node
    predicate: str
    object: Node


@dataclass(frozen=True)
class Path:
    """A chain of relationships that starts at the first one's subject. Later ones may point backwards."""

    steps: tuple[Step, ...]

    def __str__(self) -> str:
        """Draw the path as text, such as `(Customer 7) -BOUGHT-> (Product Teapot)`."""
        here = self.steps[0].subject
        text = str(here)
        for step in self.steps:
            forwards = step.subject == here
            here = step.object if forwards else step.subject
            text += f" -{step.predicate}-> {here}" if forwards else f" <-{step.predicate}- {here}"
        return text


def read_plain(store: Store, cypher: str, parameters: dict[str, Any]) -> tuple[list[str], list[list[Any]]]:
    """Run a read query, and return its column names, even if it finds nothing, and its rows as plain values."""

    def read(tx: ManagedTransaction) -> tuple[list[str], list[list[Any]]]:
        """Run the query in a transaction, and return its column names and converted rows."""
        result = tx.run(cypher, parameters)
        return list(result.keys()), [list(map(_plain, record)) for record in result]

    with store.session() as session:
        return session.execute_read(read)


def _plain(value: Any) -> Any:
    """Convert one driver value. A relationship becomes its type's name."""
    match value:
        case graph.Node():
            return Node(min(value.labels & set(LABELS), default=""), value["id"], value["name"])
        case graph.Relationship():
            return value.type
        case graph.Path():
            return Path(tuple(Step(_plain(r.start_node), r.type, _plain(r.end_node)) for r in value))
        case DateTime():
            return value.to_native()
    return value
