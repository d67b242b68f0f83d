"""What the graph browser asks besides pictures and lists: a search, and a customer's history."""

from dataclasses import dataclass

from cartgraph.cypher import query
from cartgraph.graphstore.exploring.subgraph import Vertex
from cartgraph.graphstore.exploring.text_search import search_keys, suggested_keys
from cartgraph.graphstore.exploring.traversal import read_vertices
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
        return read_vertices(store, suggested_keys(store, n))
    [customer] = customer_ids(workspace, [text])
    found = read_vertices(store, search_keys(store, text, customer, n))
    return sorted(found, key=lambda node: node.id not in (text, customer))


def history(workspace: Workspace, customer: str, n: int) -> History:
    [id] = customer_ids(workspace, [customer])
    [(rows, total)] = workspace.store.read(query("browse/history"), customer=id, n=n)
    return History([Touch(**row) for row in rows], total)
