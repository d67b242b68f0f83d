"""The reads behind the graph browser: neighbourhoods, search and histories. None grows with a node's degree."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from cartgraph.core.vocabulary import EVENT_TYPES, LABELS, REFUND_TYPE, RESULT_TYPES, RULE_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.exploring.subgraph import Edge, Subgraph, Vertex

SCAN = 1000  # the most edges, or matches, that one read looks at
SEARCHED = ("Product", "Category", "Brand", "Tag")
# Stands in for an empty choice of types, which Cypher cannot write. A loaded predicate has no spaces.
NO_TYPE = "NO TYPE"


class Around(NamedTuple):
    """One node's best edges, a list for each type and direction, and how many it has in all."""

    groups: list[list[Edge]]
    total: int
    capped: bool


def relation_types(store: Store) -> list[str]:
    return sorted(set(store.read(query("read/types"))[0]["types"]) - set(RULE_TYPES) - {"ALIAS_OF"})


def vertices(store: Store, keys: Iterable[str]) -> list[Vertex]:
    """The nodes that exist, in the order of their keys."""
    order = {key: at for at, key in enumerate(keys)}
    found = (
        Vertex(**record["node"])
        for label, ids in _by_label(order)
        for record in store.read(query("browse/nodes", Label=label), label=label, ids=ids)
    )
    return sorted(found, key=lambda node: order[node.key])


def walk(store: Store, starts: Sequence[str], hops: int, k: int, types: Collection[str], most: int) -> Subgraph:
    """`hops` steps out from the keys `starts`, by at most `k` edges a node, to at most `most` nodes."""
    reached, frontier = dict.fromkeys(starts), list(starts)
    edges: dict[tuple[str, str, str], Edge] = {}
    sampled, full = {}, False
    for _ in range(hops):
        known = len(reached)
        for key, around in _arounds(store, frontier, k, types):
            # Each type and direction in turn, so that a thousand buyers do not crowd out the one brand.
            chosen = [edge for edge in chain.from_iterable(zip_longest(*around.groups)) if edge][:k]
            if around.total > len(chosen):
                sampled[key] = around.total
            for edge in chosen:
                other = edge.target if edge.source == key else edge.source
                if other in reached or len(reached) < most:
                    reached[other] = None
                    edges[edge.source, edge.relation, edge.target] = edge
                else:
                    full = True
        frontier = [] if full else list(reached)[known:]
    return Subgraph(vertices(store, reached), list(edges.values()), sampled, full)


def search(store: Store, text: str, customer: str, n: int) -> list[str]:
    """The keys of up to `n` nodes of each kind. `customer` is the text as a customer's stored id."""
    found = {"Customer": store.read(query("browse/customers"), id=customer, n=n)}
    for label in SEARCHED:
        found[label] = store.read(
            query("browse/search", Label=label), id=text, words=text.lower().split(), n=n, scan=SCAN
        )
    return [f"{label}:{id}" for label, [record] in found.items() for id in record["ids"]]


def starters(store: Store, n: int) -> list[str]:
    """The keys of a few customers and products that are worth a first look."""
    [found] = store.read(query("browse/starters"), n=n, scan=SCAN)
    return [f"Customer:{id}" for id in found["customers"]] + [f"Product:{id}" for id in found["products"]]


def history(store: Store, customer: str, n: int) -> tuple[list[dict[str, Any]], int]:
    [(rows, total)] = store.read(query("browse/history"), customer=customer, n=n)
    return rows, total


def _arounds(store: Store, keys: Sequence[str], k: int, types: Collection[str]) -> Iterator[tuple[str, Around]]:
    # On a hub, one of these could use up the whole scan, so there each is read by itself.
    crowding = {*EVENT_TYPES, REFUND_TYPE, "IN_CATEGORY", "ALSO_BOUGHT", "ALSO_VIEWED"}.intersection(types)
    apart = [[type] for type in sorted(crowding)] + [sorted(set(types) - crowding)]
    for label, ids in _by_label(keys):
        found = _read_edges(store, label, ids, k, types)
        hubs = [id for id, around in found.items() if around.capped]
        parts = [_read_edges(store, label, hubs, k, some) for some in reversed(apart) if hubs]
        for id in hubs:
            mine = [part[id] for part in parts if id in part]
            found[id] = Around([group for one in mine for group in one.groups], sum(one.total for one in mine), True)
        yield from ((f"{label}:{id}", around) for id, around in found.items())


def _read_edges(store: Store, label: str, ids: list[str], k: int, types: Collection[str]) -> dict[str, Around]:
    outgoing = (NO_TYPE, *sorted(types))
    incoming = tuple(type for type in outgoing if type not in RESULT_TYPES)
    cypher = query("browse/edges", Label=label, OUTGOING=outgoing, INCOMING=incoming, Ours=LABELS)

    def edge(id: str, type: str, inward: bool, other_label: str, other: str, properties: dict[str, Any]) -> Edge:
        near, far = f"{label}:{id}", f"{other_label}:{other}"
        return Edge(far, type, near, **properties) if inward else Edge(near, type, far, **properties)

    return {
        id: Around([[edge(id, *values) for values in group] for group in groups], total, capped)
        for id, groups, capped, total in store.read(cypher, ids=ids, k=k, scan=SCAN, labels=LABELS)
    }


def _by_label(keys: Iterable[str]) -> Iterable[tuple[str, list[str]]]:
    ids = defaultdict(list)
    for key in keys:
        label, _, id = key.partition(":")
        ids[label].append(id)
    return ids.items()
