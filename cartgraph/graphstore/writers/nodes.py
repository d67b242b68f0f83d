"""Writes products and customers, with their categories, brands, tags, price ranges and segments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any

from neo4j import ManagedTransaction, Record

from cartgraph.core.vocabulary import RESULT_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store

LINKED_LABELS = {
    "IN_CATEGORY": "Category",
    "OF_BRAND": "Brand",
    "TAGGED": "Tag",
    "IN_PRICE_RANGE": "PriceRange",
    "IN_SEGMENT": "Segment",
}
LEVEL = " > "


@dataclass
class Products:
    """A batch to write: each product's properties, and for each type of relationship the ids at its far ends."""

    properties: dict[str, dict[str, Any]] = field(default_factory=dict)
    links: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    def add(self, id: str, properties: dict[str, Any], links: Mapping[str, list[str]]) -> None:
        self.properties[id] = {"id": id, **properties}
        for type, ends in links.items():
            self.links.setdefault(type, {})[id] = ends

    def merge_ends(self, tx: ManagedTransaction) -> None:
        for type, ends in self.links.items():
            merge_nodes(tx, LINKED_LABELS[type], set(chain(*ends.values())))


def read_products(store: Store, ids: Sequence[str]) -> dict[str, Record]:
    """`sources`, `fee`, `listed` and `available`, for those of the products that exist."""
    return {record["id"]: record for record in store.read(query("load/products"), ids=ids)}


def all_products(store: Store, listed: bool | None = None) -> Iterator[Record]:
    return store.stream(query("load/all_products"), listed=listed)


def create_products(store: Store, products: Products) -> None:
    links = {type: [ends.get(id, []) for id in products.properties] for type, ends in products.links.items()}

    def work(tx: ManagedTransaction) -> None:
        products.merge_ends(tx)
        tx.run(query("load/create_products"), products=list(products.properties.values()), links=links).consume()

    store.transaction(work)


def update_products(store: Store, products: Products) -> None:
    """The links that are given replace the products' relationships of those types."""

    def work(tx: ManagedTransaction) -> None:
        products.merge_ends(tx)
        tx.run(query("load/update_products"), products=list(products.properties.values())).consume()
        for type, ends in products.links.items():
            _link(tx, "Product", type, ends, [""])

    store.transaction(work)


def set_properties(store: Store, products: Sequence[Mapping[str, Any]]) -> None:
    store.write(query("load/update_products"), products=products)


def write_customers(store: Store, ids: list[str], segments: list[list[str]], replaced: list[str]) -> bool:
    """`replaced` are the prefixes of the segments to replace. Returns whether anything changed."""

    def work(tx: ManagedTransaction) -> bool:
        made = merge_nodes(tx, "Customer", ids)
        merge_nodes(tx, "Segment", set(chain(*segments)))
        return _link(tx, "Customer", "IN_SEGMENT", dict(zip(ids, segments, strict=True)), replaced) or made

    return store.transaction(work)


def merge_nodes(tx: ManagedTransaction, label: str, ids: Iterable[str]) -> bool:
    """Make the nodes that are missing, and a category's ancestors. Returns whether there were any."""
    names: dict[str, str | None]
    if label == "Category":
        paths = (accumulate(id.split(LEVEL), lambda path, part: path + LEVEL + part) for id in ids)
        names = {id: id.rpartition(LEVEL)[2] for path in paths for id in path}
    else:
        names = {id: None if label == "Customer" else id.split(":", 1)[-1] if label == "Segment" else id for id in ids}
    summary = tx.run(query("load/merge_nodes", Label=label), ids=list(names), names=list(names.values())).consume()
    if label == "Category" and (children := [id for id in names if LEVEL in id]):
        parents = [id.rpartition(LEVEL)[0] for id in children]
        tx.run(query("load/nest_categories"), children=children, parents=parents).consume()
    return summary.counters.nodes_created > 0


def prune(store: Store, *types: str) -> None:
    """Delete the nodes at the far end of these relationships that nothing leads to any more."""
    for type in types:
        while store.write(query("load/prune", Label=LINKED_LABELS[type]), results=list(RESULT_TYPES))[0]["pruned"]:
            pass  # A parent may now be bare.


def _link(tx: ManagedTransaction, label: str, type: str, ends: Mapping[str, list[str]], replaced: list[str]) -> bool:
    cypher = query("load/link", Label=label, TYPE=type, Other=LINKED_LABELS[type])
    return (
        tx.run(cypher, ids=list(ends), ends=list(ends.values()), replaced=replaced).consume().counters.contains_updates
    )
