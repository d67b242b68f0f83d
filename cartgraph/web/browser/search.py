"""What the graph browser asks besides pictures and lists: a search, and a customer's history."""

from dataclasses import dataclass

from cartgraph.graphstore.exploring import browser_queries
from cartgraph.graphstore.exploring.subgraph import Vertex
from cartgraph.shop.identity.resolve import customer_ids
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class Touch:
    """All of a customer's events of one kind with one product."""

    product_id: str
    name: str | None
    relation: str
    count: int
    last: str | None  # ISO 8601


@dataclass(frozen=True)
class History:
    newest: list[Touch]
    total: int


def search(workspace: Workspace, text: str, n: int) -> list[Vertex]:
    """Up to `n` nodes of each kind that match the text, an exact id first. No text gives some good places to start."""
    store, text = workspace.store, text.strip()
    if not text:
        return browser_queries.vertices(store, browser_queries.starters(store, n))
    [customer] = customer_ids(workspace, [text])
    found = browser_queries.vertices(store, browser_queries.search(store, text, customer, n))
    return sorted(found, key=lambda node: node.id not in (text, customer))


def history(workspace: Workspace, customer: str, n: int) -> History:
    [id] = customer_ids(workspace, [customer])
    rows, total = browser_queries.history(workspace.store, id, n)
    return History([Touch(**row) for row in rows], total)
