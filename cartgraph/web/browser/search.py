"""The search box's answer: nodes of every kind that match some text."""

from cartgraph.graphstore.exploring.subgraph import Vertex
from cartgraph.graphstore.exploring.text_search import search_keys, suggested_keys
from cartgraph.graphstore.exploring.traversal import read_vertices
from cartgraph.shop.identity.resolve import customer_ids
from cartgraph.shop.workspace import Workspace


def search(workspace: Workspace, text: str, n: int) -> list[Vertex]:
    """Find up to `n` nodes of each kind, with exact ids first. Empty text gives suggested nodes to start from."""
    store, text = workspace.store, text.strip()
    if not text:
        return read_vertices(store, suggested_keys(store, n))
    [customer] = customer_ids(workspace, [text])  # which differs from the text for an e-mail address or an alias
    keys = dict.fromkeys([f"Customer:{customer}", *search_keys(store, text, n)])
    exact_ids = {text.casefold(), customer.casefold()}
    return sorted(read_vertices(store, keys), key=lambda node: node.id.casefold() not in exact_ids)
