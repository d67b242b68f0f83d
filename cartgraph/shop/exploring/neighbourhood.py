"""Reads the graph around some nodes, and converts it for networkx and py2neo."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import LABELS
from cartgraph.graphstore.exploring import traversal
from cartgraph.graphstore.exploring.subgraph import Subgraph
from cartgraph.graphstore.lists import list_reader
from cartgraph.shop.identity.resolve import attribute_ids, customer_ids, product_ids
from cartgraph.shop.serving.requests import OneOrMany, as_list
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import networkx
    import py2neo


class NeighbourhoodOptions(TypedDict, total=False):
    """The limits of a neighbourhood. `Shop.neighbourhood` describes them."""

    hops: int
    neighbours: int
    relations: OneOrMany | None
    most: int


def read_neighbourhood(
    workspace: Workspace,
    id: OneOrMany,
    kind: str,
    *,
    hops: int = 2,
    neighbours: int = 8,
    relations: OneOrMany | None = None,
    most: int = 10_000,
) -> Subgraph:
    """Return the subgraph around the given nodes, by breadth-first search.

    Those nodes come first in it. `kind` is their label, such as "customer" or "product". `Shop.neighbourhood` describes
    the limits.
    """
    if hops < 0 or not 1 <= neighbours <= traversal.SCAN_LIMIT:
        raise InputError(f"Give 0 or more hops, and from 1 to {traversal.SCAN_LIMIT:,} neighbours.")
    starts = node_keys(workspace, as_list(id), kind)
    types = traversal.relation_types(workspace.store)
    wanted = types if relations is None else [str(name).upper() for name in as_list(relations)]
    if unknown := sorted(set(wanted) - set(types)):
        raise InputError(f"The graph has no relation {unknown[0]!r}; choose relations from {', '.join(types[:30])}.")
    return traversal.breadth_first_search(workspace.store, starts, hops, neighbours, set(wanted), most)


def to_networkx(subgraph: Subgraph) -> "networkx.MultiDiGraph":
    """Convert to a networkx graph, in which an edge's key is its relation."""
    import networkx

    graph = networkx.MultiDiGraph(sampled=subgraph.sampled, full=subgraph.full)
    graph.add_nodes_from((node.key, node.attributes()) for node in subgraph.nodes)
    graph.add_edges_from((edge.source, edge.target, edge.relation, edge.attributes()) for edge in subgraph.edges)
    return graph


def to_py2neo(subgraph: Subgraph) -> "py2neo.Subgraph":
    """Convert to a py2neo Subgraph that is bound to no database."""
    try:
        import py2neo
    except ModuleNotFoundError:
        raise InputError(
            "py2neo is not installed; add it with `pip install '.[py2neo]'` in cartgraph's folder."
        ) from None

    # py2neo drops a property whose value is None.
    nodes = {node.key: py2neo.Node(node.kind, **{**vars(node), "kind": None}) for node in subgraph.nodes}
    edges = [
        py2neo.Relationship(
            nodes[edge.source], edge.relation, nodes[edge.target], **{**edge.attributes(), "relation": None}
        )
        for edge in subgraph.edges
    ]
    return py2neo.Subgraph(nodes.values(), edges)


def node_keys(workspace: Workspace, typed: Sequence[object], kind: str) -> list[str]:
    """Resolve ids or names, as a user typed them, to distinct node keys such as "Product:85123A".

    `kind` is a node label, in any case. An unknown id raises InputError.
    """
    labels = {label.lower(): label for label in LABELS}
    if not (label := labels.get(kind.lower())):
        raise InputError(f"There is no kind {kind!r}; choose one of {', '.join(labels)}.")
    if not typed:
        raise InputError(f"There is no node to start from; give the id of a {kind.lower()}.")
    if label == "Customer":
        ids = customer_ids(workspace, typed)
        for id in list_reader.missing(workspace.store, label, ids):
            raise InputError(f"There is no customer {str(typed[ids.index(id)])!r}; check the id, or load their events.")
    else:
        ids = product_ids(workspace, typed) if label == "Product" else attribute_ids(workspace, label, typed)
    return [f"{label}:{id}" for id in dict.fromkeys(ids)]
