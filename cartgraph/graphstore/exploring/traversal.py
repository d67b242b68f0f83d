"""Breadth-first search with a limit on each node's edges, at a cost that does not grow with a node's degree."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from cartgraph.core.vocabulary import DUPLICATE, LABELS, RESULT_TYPES, RULE_TYPES, STORED_EVENT_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.exploring.subgraph import Edge, Subgraph, Vertex

SCAN_LIMIT = 1000  # the most edges of one node, or matches of one search, that a query looks at
# Cypher cannot write an empty choice of relationship types. This matches nothing, since no predicate has a space.
NO_TYPE = "NO TYPE"
# A hub can have enough edges of one of these types to use up the scan limit.
HIGH_DEGREE_TYPES = {*STORED_EVENT_TYPES, "IN_CATEGORY", "ALSO_BOUGHT", "ALSO_VIEWED"}


class Adjacency(NamedTuple):
    """The top edges of one node, by rank, confidence or recency, and its degree."""

    groups: list[list[Edge]]  # a list for each type and direction, best first
    degree: int  # how many edges of the wanted types the node has in all
    is_hub: bool  # whether the query stopped at the scan limit

    def interleaved(self) -> list[Edge]:
        """Return the edges round-robin from the groups, so that a thousand buyers do not crowd out the one brand."""
        return [edge for edge in chain.from_iterable(zip_longest(*self.groups)) if edge]


def relation_types(store: Store) -> list[str]:
    """List the relationship types in use, without those of rules, aliases and removals from a cart."""
    return sorted(set(store.read(query("read/types"))[0]["types"]) - set(RULE_TYPES) - {"ALIAS_OF", "UNCARTED"})


def read_vertices(store: Store, keys: Iterable[str]) -> list[Vertex]:
    """Read the nodes with these keys, in the keys' order. A key that names no node is left out."""
    position = {key: index for index, key in enumerate(keys)}
    vertices = (
        Vertex(**record["node"])
        for label, ids in _ids_by_label(position)
        for record in store.read(query("browse/nodes", Label=label), label=label, ids=ids)
    )
    return sorted(vertices, key=lambda vertex: position[vertex.key])


def breadth_first_search(
    store: Store, starts: Sequence[str], hops: int, k: int, types: Collection[str], max_nodes: int
) -> Subgraph:
    """Return the subgraph within `hops` steps of the nodes whose keys are `starts`.

    It follows at most `k` edges from each node, of the relationship `types`, and stops growing at `max_nodes`.
    """
    reached, frontier = dict.fromkeys(starts), list(starts)  # the dict is an ordered set
    edges: dict[tuple[str, str, str], Edge] = {}
    sampled, full = {}, False
    for _ in range(hops):
        reached_before = len(reached)
        for key, adjacency in _adjacencies(store, frontier, k, types):
            chosen = adjacency.interleaved()[:k]
            if adjacency.degree > len(chosen):
                sampled[key] = adjacency.degree
            for edge in chosen:
                neighbour = edge.target if edge.source == key else edge.source
                if neighbour in reached or len(reached) < max_nodes:
                    reached[neighbour] = None
                    edges[edge.source, edge.relation, edge.target] = edge
                else:
                    full = True
        frontier = [] if full else list(reached)[reached_before:]
    return Subgraph(read_vertices(store, reached), list(edges.values()), sampled, full)


def _adjacencies(store: Store, keys: Sequence[str], k: int, types: Collection[str]) -> Iterator[tuple[str, Adjacency]]:
    """Yield each node's key with its `Adjacency`.

    A hub, whose edges exceed the scan limit, is read again for each high-degree type separately, so that one type
    cannot hide the others.
    """
    high_degree = HIGH_DEGREE_TYPES.intersection(types)
    type_groups = [sorted(set(types) - high_degree), *([type] for type in sorted(high_degree, reverse=True))]
    for label, ids in _ids_by_label(keys):
        adjacencies = _read_adjacencies(store, label, ids, k, types)
        if hubs := [id for id, adjacency in adjacencies.items() if adjacency.is_hub]:
            by_type = [_read_adjacencies(store, label, hubs, k, group) for group in type_groups]
            for id in hubs:
                parts = [of_type[id] for of_type in by_type if id in of_type]
                groups = [group for part in parts for group in part.groups]
                adjacencies[id] = Adjacency(groups, sum(part.degree for part in parts), is_hub=True)
        yield from ((f"{label}:{id}", adjacency) for id, adjacency in adjacencies.items())


def _read_adjacencies(store: Store, label: str, ids: list[str], k: int, types: Collection[str]) -> dict[str, Adjacency]:
    """Read the `k` best edges of each type and direction, for nodes of one label, in one query."""
    outgoing = (NO_TYPE, *sorted(types))
    incoming = tuple(type for type in outgoing if type not in RESULT_TYPES)
    cypher = query("browse/edges", Label=label, OUTGOING=outgoing, INCOMING=incoming, Ours=LABELS)

    def edge(id: str, type: str, inward: bool, other_label: str, other_id: str, properties: dict[str, Any]) -> Edge:
        """Build an `Edge` from the query's values for one relationship of the node `id`."""
        node, other = f"{label}:{id}", f"{other_label}:{other_id}"
        return Edge(other, type, node, **properties) if inward else Edge(node, type, other, **properties)

    return {
        id: Adjacency([[edge(id, *values) for values in group] for group in groups], degree, is_hub)
        for id, groups, is_hub, degree in store.read(
            cypher, ids=ids, k=k, scan=SCAN_LIMIT, labels=LABELS, never_counted=DUPLICATE
        )
    }


def _ids_by_label(keys: Iterable[str]) -> Iterable[tuple[str, list[str]]]:
    """Group "Label:id" keys by label, and return (label, ids) pairs."""
    ids = defaultdict(list)
    for key in keys:
        label, _, id = key.partition(":")
        ids[label].append(id)
    return ids.items()
