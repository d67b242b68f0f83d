"""The graph around some nodes: as a picture, for networkx, or for py2neo."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict, Unpack

from cartgraph.core.errors import InputError
from cartgraph.core.vocabulary import LABELS
from cartgraph.graphstore.exploring import browser_queries
from cartgraph.graphstore.exploring.subgraph import Subgraph
from cartgraph.graphstore.lists import list_reader
from cartgraph.shop.identity.resolve import attribute_ids, customer_ids, product_ids
from cartgraph.shop.serving.requests import OneOrMany, as_list
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import networkx
    import py2neo


class Reach(TypedDict, total=False):
    """How far a neighbourhood goes."""

    hops: int
    neighbours: int
    relations: OneOrMany | None
    most: int


def neighbourhood(
    workspace: Workspace, id: OneOrMany, kind: str = "customer", **reach: Unpack[Reach]
) -> "networkx.MultiDiGraph":
    """The graph around a node, or several of one `kind`: customer, product, category, brand, tag and so on.

    It goes `hops=2` steps out, by at most `neighbours=8` edges a node, of any of `relations` (by default all), and
    stops at `most=10_000` nodes. A node is keyed like "Product:85123A", and an edge by its relation.
    `graph["sampled"]` says how many edges each node has of which only some were taken.
    """
    import networkx

    found = picture(workspace, id, kind, **reach)
    graph = networkx.MultiDiGraph(sampled=found.sampled, full=found.full)
    graph.add_nodes_from((node.key, node.attributes()) for node in found.nodes)
    graph.add_edges_from((edge.source, edge.target, edge.relation, edge.attributes()) for edge in found.edges)
    return graph


def subgraph(workspace: Workspace, id: OneOrMany, kind: str = "customer", **reach: Unpack[Reach]) -> "py2neo.Subgraph":
    """`neighbourhood` as a py2neo Subgraph, bound to no database. It needs the extra `py2neo`."""
    try:
        import py2neo
    except ModuleNotFoundError:
        raise InputError(
            "py2neo is not installed; add it with `pip install '.[py2neo]'` in cartgraph's folder."
        ) from None

    found = picture(workspace, id, kind, **reach)
    nodes = {node.key: py2neo.Node(node.kind, **{**vars(node), "kind": None}) for node in found.nodes}
    edges = [
        py2neo.Relationship(
            nodes[edge.source], edge.relation, nodes[edge.target], **{**edge.attributes(), "relation": None}
        )
        for edge in found.edges
    ]
    return py2neo.Subgraph(nodes.values(), edges)


def picture(
    workspace: Workspace,
    id: OneOrMany,
    kind: str,
    *,
    hops: int = 2,
    neighbours: int = 8,
    relations: OneOrMany | None = None,
    most: int = 10_000,
) -> Subgraph:
    """The nodes that were asked for come first."""
    if hops < 0 or not 1 <= neighbours <= browser_queries.SCAN:
        raise InputError(f"Give 0 or more hops, and from 1 to {browser_queries.SCAN:,} neighbours.")
    starts = node_keys(workspace, as_list(id), kind)
    types = browser_queries.relation_types(workspace.store)
    wanted = types if relations is None else [str(name).upper() for name in as_list(relations)]
    if unknown := sorted(set(wanted) - set(types)):
        raise InputError(f"The graph has no relation {unknown[0]!r}; choose relations from {', '.join(types[:30])}.")
    return browser_queries.walk(workspace.store, starts, hops, neighbours, set(wanted), most)


def node_keys(workspace: Workspace, typed: Sequence[object], kind: str) -> list[str]:
    """The keys of nodes of one kind, all of which must be in the graph."""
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
