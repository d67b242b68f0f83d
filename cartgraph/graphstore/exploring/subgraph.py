"""A part of the graph as plain values, for the browser, GraphML, networkx and py2neo."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Vertex:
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
        """An id is unique only within its label."""
        return f"{self.kind}:{self.id}"

    def attributes(self) -> dict[str, Any]:
        """For graph tools, which keep `id` for the key and draw `label`."""
        values = {**vars(self), "id": None, "shop_id": self.id, "label": self.name or self.id}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class Edge:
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
        values = {**vars(self), "source": None, "target": None}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True)
class Subgraph:
    nodes: list[Vertex]
    edges: list[Edge]
    # By key, how many edges each node has of which only some are here.
    sampled: dict[str, int] = field(default_factory=dict)
    full: bool = False  # it reached the most nodes that were asked for, and stopped growing
