"""A part of the graph as plain values, for the browser, GraphML, networkx and py2neo."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Vertex:
    """A node of any kind, with the properties that graph tools show."""

    kind: str  # its label in Neo4j
    id: str
    name: str | None = None
    price: float | None = None
    available: bool | None = None
    url: str | None = None
    image: str | None = None
    guest: bool | None = None

    @property
    def key(self) -> str:
        """The text "Label:id", which identifies the node in the whole graph. An id is unique only within its label."""
        return f"{self.kind}:{self.id}"

    def attributes(self) -> dict[str, Any]:
        """Return the properties that are set, named for graph tools, which reserve `id` and display `label`."""
        values = {**vars(self), "id": None, "shop_id": self.id, "label": self.name or self.id}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class Edge:
    """A relationship between two vertices, with whichever of these properties its type has."""

    source: str  # a vertex's key
    relation: str
    target: str
    count: int | None = None
    last: str | None = None  # ISO 8601
    rank: int | None = None
    score: float | None = None
    reason: str | None = None
    confidence: float | None = None
    attention: float | None = None  # only in an explanation

    def attributes(self) -> dict[str, Any]:
        """Return the relation and the properties that are set."""
        values = {**vars(self), "source": None, "target": None}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class Subgraph:
    """Some nodes and edges, and a record of what was left out."""

    nodes: list[Vertex]
    edges: list[Edge]
    # The degree of each node whose edges are not all here, by its key.
    sampled: dict[str, int] = field(default_factory=dict)
    full: bool = False  # it reached the most nodes that were asked for, and stopped growing
