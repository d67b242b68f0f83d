"""The reads behind a list: what is published, the stored lists, and the products and customers that they involve."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, NamedTuple

from cartgraph.core.errors import ModelError
from cartgraph.core.request import Filters
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store, pages

LISTS_PER_QUERY = 500
NOT_PUBLISHED = "No lists have been published yet; run `cartgraph run`, or `cartgraph publish` after training."


class ListRow(NamedTuple):
    """One recommended product in a list, as every list query returns it.

    `source` names the list that the row came from, which shows whether it is a fallback. `reason` is the text for
    shoppers, `reason_code` is its kind, and `reason_product_id` is the product that it refers to.
    """

    rank: int
    product_id: str
    name: str | None
    score: float
    reason: str
    source: str
    price: float | None
    url: str | None
    image: str | None
    reason_code: str | None  # None on a list that was published before reasons had codes
    reason_product_id: str | None


class ProductDetails(NamedTuple):
    """What a list shows of a product."""

    name: str | None
    price: float | None
    url: str | None
    image: str | None


class CustomerState(NamedTuple):
    """Everything about one customer that their lists depend on. Equal states get equal lists."""

    id: str
    exists: bool = False
    control: bool = False  # they are in the control group
    version: int | None = None  # of their stored list
    # Their events: how many are not refunded, the time of the last, and a checksum.
    events: int = 0
    latest: int | None = None
    checksum: Hashable = 0


@dataclass(frozen=True)
class Publication:
    """The published model, and the settings that its lists were made with. Live lists follow the same settings."""

    model: str
    model_version: str
    evidence: str  # the folder of the product index, inside the model's. It is new at every publish
    list_length: int
    not_bought: bool
    new_only: bool
    per_category: int | None
    holdout: float = 0
    max_repeats: int | None = None
    max_similar: int | None = None


PUBLICATION_KEYS = [field.name for field in fields(Publication)]


def published(store: Store) -> Publication:
    """Read what is published, or raise if nothing is."""
    for (values,) in store.read(query("serve/published"), keys=PUBLICATION_KEYS):
        return Publication(*values)
    raise ModelError(NOT_PUBLISHED)


def stored_lists(store: Store, customers: Sequence[str], n: int) -> Iterator[tuple[str, list[ListRow]]]:
    """Yield each customer's id with their published list of up to `n` rows, as for_you.cypher gives it."""
    for page in pages(customers, LISTS_PER_QUERY):
        for id, rows in store.read(_batched_for_you_query(), requests=[{"id": id, "n": n} for id in page]):
            yield id, list(map(ListRow._make, rows))


@cache
def _batched_for_you_query() -> str:
    """Return the text of for_you.cypher, wrapped so that one query runs it for many customers."""
    return query("serve/for_many").replace("// FOR_YOU", query("for_you").replace("$customer", "request"))


def result_edges(store: Store, label: str, type: str, owners: Sequence[str]) -> dict[str, list[list[Any]]]:
    """Read the published lists of one relationship `type` that start at the nodes `owners`, by owner id.

    Each row is [product, score, reason code, reason template, the product that the reason refers to], best first.
    """
    text = query("serve/edges", Label=label, TYPE=type)
    return {id: edges for page in pages(owners, LISTS_PER_QUERY) for id, edges in store.read(text, ids=page)}


def customer_states(store: Store, ids: Sequence[str], fingerprint: bool) -> dict[str, CustomerState]:
    """Return the `CustomerState` for each id, following any alias to its customer.

    With `fingerprint`, a state includes a checksum of the customer's events, which costs a pass over them. Without it,
    a state equals no other.
    """
    states = {}
    for page in pages(ids):
        [(rows,)] = store.read(query("serve/customer_states"), ids=page, fingerprint=fingerprint)
        for id, canonical, exists, control, version, (events, latest, checksum) in rows:
            checksum = checksum if fingerprint else object()
            states[id] = CustomerState(canonical or id, exists, control, version, events, latest, checksum)
    return states


def read_activity(store: Store, customers: Sequence[str]) -> dict[str, list[list[Any]]]:
    """Return each customer's history as rows of [product, kind of event, count], the latest first."""
    return {id: rows for page in pages(customers) for id, rows in store.read(query("serve/activity"), ids=page)}


def qualifying(store: Store, filters: Filters) -> list[str]:
    """Read the ids of the available products that pass the filters, in order."""
    return sorted(store.read(query("serve/qualifying"), **vars(filters))[0]["ids"])


def in_stock(store: Store, most: int) -> int:
    """Count the available products, up to `most`."""
    return store.read(query("serve/in_stock"), most=most)[0]["count"]


def details(store: Store, products: Sequence[str]) -> dict[str, ProductDetails]:
    """Read the details of those of `products` that exist."""
    return {id: ProductDetails(*rest) for id, *rest in store.read(query("serve/details"), ids=products)[0]["products"]}


def customers(store: Store) -> list[str]:
    """Read the ids of all customers but the guests, in order."""
    return store.read(query("serve/customers"))[0]["ids"]


def missing(store: Store, label: str, ids: Sequence[str]) -> list[str]:
    """Return those of `ids` that no node with this label has."""
    return store.read(query("serve/missing", Label=label), ids=ids)[0]["ids"]


def names(store: Store, label: str) -> dict[str, str]:
    """Read the name of every node with this label, by its id."""
    return dict(zip(*store.read(query("serve/names", Label=label))[0], strict=True))
