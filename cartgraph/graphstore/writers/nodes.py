"""Reads and writes products and customers, with their categories, brands, tags, price ranges and segments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any, NamedTuple

from neo4j import ManagedTransaction

from cartgraph.core.vocabulary import RESULT_TYPES, STORED_EVENT_TYPES
from cartgraph.cypher import query
from cartgraph.graphstore import graph_counts
from cartgraph.graphstore.connection.store import Store, pages

PRODUCT_LINKS = {"IN_CATEGORY": "Category", "OF_BRAND": "Brand", "TAGGED": "Tag", "IN_PRICE_RANGE": "PriceRange"}
LINKED_LABELS = PRODUCT_LINKS | {"IN_SEGMENT": "Segment"}
CATEGORY_SEPARATOR = " > "
MANY_IDS = 500  # from which a query that counts the nodes costs less than looking the ids up


class StoredProduct(NamedTuple):
    """The stored properties of a product, which a load compares with its own to find what has changed.

    `sources` records what each load said of the product, `fee` marks postage and the like, and `listed` says that a
    catalogue names it.
    """

    id: str
    sources: str | None  # see `shop/identity/statements.py`
    fee: bool | None
    listed: bool | None
    available: bool | None
    price: float | None


class StoredCustomer(NamedTuple):
    """The stored details of a customer, which a load of a customer file compares with."""

    id: str
    sources: str | None
    segments: list[str]  # only for a customer from before the load history, who has no `sources`


@dataclass
class ProductBatch:
    """Products to write: each one's properties, and for each type of relationship the ids at its far ends."""

    properties: dict[str, dict[str, Any]] = field(default_factory=dict)
    links: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    def add(self, id: str, properties: Mapping[str, Any], links: Mapping[str, list[str]]) -> None:
        """Add one product. `links` maps a relationship type, such as IN_CATEGORY, to the ids that it leads to."""
        self.properties[id] = {"id": id, **properties}
        for type, ends in links.items():
            self.links.setdefault(type, {})[id] = ends

    def merge_linked_nodes(self, tx: ManagedTransaction) -> None:
        """Make the categories, brands, tags and price ranges that are missing."""
        for type, ends in self.links.items():
            merge_nodes(tx, LINKED_LABELS[type], set(chain(*ends.values())))


def existing(store: Store, label: str, ids: Sequence[str]) -> set[str]:
    """Return those of the ids that a node with this label has."""
    found = (store.read(query("load/existing", Label=label), ids=page) for page in _lookups(store, label, ids))
    return {id for [record] in found for id in record["ids"]}


def read_products(store: Store, ids: Sequence[str]) -> dict[str, StoredProduct]:
    """Read those of the products that exist."""
    found = (store.read(query("load/products"), ids=page)[0]["products"] for page in _lookups(store, "Product", ids))
    return {row[0]: StoredProduct(*row) for row in chain.from_iterable(found)}


def all_products(store: Store, listed: bool = False) -> Iterator[StoredProduct]:
    """Read every product, or with `listed` only those that a catalogue lists."""
    for record in store.stream(query("load/all_products"), listed=listed):
        yield from map(StoredProduct._make, record["products"])


def has_catalogue(store: Store) -> bool:
    """Whether a catalogue lists any product."""
    return store.read(query("load/has_catalogue"))[0]["found"]


def count_on_sale(store: Store) -> int:
    """Count the products that a catalogue lists and that are available."""
    return store.read(query("load/count_on_sale"))[0]["count"]


def create_products(store: Store, products: ProductBatch) -> None:
    """Create products that do not exist yet, with their relationships."""
    links = {type: [ends.get(id, []) for id in products.properties] for type, ends in products.links.items()}

    def work(tx: ManagedTransaction) -> None:
        """Create the linked nodes that are missing, and then the products."""
        products.merge_linked_nodes(tx)
        tx.run(query("load/create_products"), products=list(products.properties.values()), links=links).consume()

    store.transaction(work)


def update_products(store: Store, products: ProductBatch) -> None:
    """Set products' properties. The links that are given replace their relationships of those types."""

    def work(tx: ManagedTransaction) -> None:
        """Create the linked nodes that are missing, set the properties, and replace the links."""
        products.merge_linked_nodes(tx)
        tx.run(query("load/update_products"), products=list(products.properties.values())).consume()
        for type, ends in products.links.items():
            _replace_links(tx, "Product", type, ends)

    store.transaction(work)


def set_properties(store: Store, products: Sequence[Mapping[str, Any]]) -> None:
    """Set some properties of products, each given with its `id`."""
    store.write(query("load/update_products"), products=products)


def set_product_sources(store: Store, sources: Mapping[str, str]) -> None:
    """Store only products' `sources`, the record of what each load said of them.

    It is much quicker than `update_products`.
    """
    store.write(query("load/set_product_sources"), ids=list(sources), sources=list(sources.values()))


def delete_products(store: Store, ids: Sequence[str], listed: bool) -> None:
    """Delete those of the products that have no events or triples.

    A product that a catalogue lists is deleted only if `listed` is true.
    """
    store.write(query("load/delete_products", EVENTS=STORED_EVENT_TYPES), ids=ids, listed=listed)


def read_customers(store: Store, ids: Sequence[str]) -> dict[str, StoredCustomer]:
    """Read those of the customers who exist."""
    return {row[0]: StoredCustomer(*row) for row in store.read(query("load/customers"), ids=ids)[0]["customers"]}


def described_customers(store: Store) -> list[str]:
    """Return the ids of the customers that a customer file has named."""
    return store.read(query("load/described_customers"))[0]["ids"]


def write_customers(store: Store, sources: Mapping[str, str | None], segments: Mapping[str, list[str]]) -> bool:
    """Store customers' `sources`, the record of what each load said of them, and replace their `segments`.

    Both are keyed by customer id. A customer whose source is None is deleted if nothing else is known of them. Returns
    whether a customer was created or a segment changed.
    """

    def work(tx: ManagedTransaction) -> bool:
        """Write the customers and their segments, and return whether anything changed."""
        written = tx.run(query("load/write_customers"), ids=list(sources), sources=list(sources.values())).consume()
        merge_nodes(tx, "Segment", set(chain(*segments.values())))
        changed = _replace_links(tx, "Customer", "IN_SEGMENT", segments) or written.counters.nodes_created > 0
        delete_orphans(tx, "Customer", [id for id, text in sources.items() if text is None])
        return changed

    return store.transaction(work)


def merge_nodes(tx: ManagedTransaction, label: str, ids: Iterable[str]) -> None:
    """Make the nodes that are missing. For a category that includes its ancestors, and the links up to them."""
    names: dict[str, str | None]
    if label == "Category":
        paths = (accumulate(id.split(CATEGORY_SEPARATOR), lambda *parts: CATEGORY_SEPARATOR.join(parts)) for id in ids)
        names = {id: id.rpartition(CATEGORY_SEPARATOR)[2] for path in paths for id in path}
    else:
        names = {id: None if label == "Customer" else id.split(":", 1)[-1] if label == "Segment" else id for id in ids}
    tx.run(query("load/merge_nodes", Label=label), ids=list(names), names=list(names.values())).consume()
    if label == "Category" and (children := [id for id in names if CATEGORY_SEPARATOR in id]):
        parents = [id.rpartition(CATEGORY_SEPARATOR)[0] for id in children]
        tx.run(query("load/nest_categories"), children=children, parents=parents).consume()


def delete_orphans(tx: ManagedTransaction, label: str, ids: Iterable[str]) -> None:
    """Delete those of these nodes of one label that have no loaded data left: no details, events or triples.

    For the label Customer, the caller must hold the event lock.
    """
    tx.run(query("load/delete_bare", Label=label), ids=list(set(ids)), results=list(RESULT_TYPES)).consume()


def prune(store: Store, types: Iterable[str]) -> None:
    """Delete the categories, brands and other attribute nodes that nothing links to any more.

    `types` are the relationship types, such as OF_BRAND, whose target nodes are checked.
    """
    for type in types:
        with store.event_lock():
            cypher = query("load/prune", Label=LINKED_LABELS[type])
            while store.write(cypher, results=list(RESULT_TYPES))[0]["pruned"]:
                pass  # A parent category may now be unused too.


def _lookups(store: Store, label: str, ids: Sequence[str]) -> Iterable[Sequence[str]]:
    """Return the pages of ids to look up. A first load asks for many, and needs none if the label has no nodes."""
    return () if len(ids) > MANY_IDS and not graph_counts.count(store, label) else pages(ids)


def _replace_links(tx: ManagedTransaction, label: str, type: str, ends: Mapping[str, list[str]]) -> bool:
    """Replace nodes' relationships of one type, and return whether anything changed.

    `ends` maps each node's id to the ids that it should lead to. Relationships from a triples file stay.
    """
    cypher = query("load/link", Label=label, TYPE=type, Other=LINKED_LABELS[type])
    return tx.run(cypher, ids=list(ends), ends=list(ends.values())).consume().counters.contains_updates
