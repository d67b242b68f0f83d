"""The reads behind a list: what is published, the stored lists, and which products qualify."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, NamedTuple

from cartgraph.core.errors import ModelError
from cartgraph.core.request import Filters
from cartgraph.cypher import query
from cartgraph.graphstore.connection.store import Store, pages

CUSTOMERS_A_QUERY = 500


class ListRow(NamedTuple):
    """One row of a list, as every list query returns it."""

    rank: int
    product_id: str
    name: str | None
    score: float
    reason: str
    source: str
    price: float | None
    url: str | None
    image: str | None


@dataclass(frozen=True)
class Publication:
    """What the `Cartgraph` node says of the published lists. Live lists follow the same settings."""

    model: str
    model_version: str
    evidence: str  # a folder inside the model's, new at every publish
    list_length: int
    not_bought: bool
    new_only: bool
    per_category: int | None
    holdout: float = 0


class State(NamedTuple):
    publication: Publication
    stock: list[Any] | None  # changes whenever the available products do
    rules: list[Any] | None  # likewise for what the rules in force ask; None when there are none


def published(store: Store, with_stock: bool = False) -> State:
    """`stock` and `rules` are read only if asked for."""
    for shop, stock, rules in store.read(query("serve/published"), stock=with_stock):
        publication = Publication(*(shop.get(field.name) for field in fields(Publication)))
        return State(publication, stock, rules and [*rules, shop.get("loaded")])
    raise ModelError("No lists have been published yet; run `cartgraph run`, or `cartgraph publish` after training.")


def stored_lists(store: Store, customers: Sequence[str], n: int) -> Iterator[tuple[str, list[ListRow], bool]]:
    """Each customer, their rows from for_you.cypher, and whether they are in the graph with no list of their own."""
    for page in pages(customers, CUSTOMERS_A_QUERY):
        for id, rows, unlisted in store.read(_for_many(), customers=[{"id": id, "n": n} for id in page]):
            yield id, list(map(ListRow._make, rows)), unlisted


@cache
def _for_many() -> str:
    return query("serve/for_many").replace("// FOR_YOU", query("for_you").replace("$customer", "asked"))


def qualifying(store: Store, filters: Filters) -> list[str]:
    return sorted(store.read(query("serve/qualifying"), **vars(filters))[0]["ids"])


def in_stock(store: Store, most: int) -> int:
    return store.read(query("serve/in_stock"), most=most)[0]["count"]


def details(store: Store, products: Sequence[str]) -> dict[str, list[Any]]:
    """Each product's name, price, URL and image."""
    return {id: rest for id, *rest in store.read(query("serve/details"), ids=products)[0]["products"]}


def customers(store: Store) -> list[str]:
    return store.read(query("serve/customers"))[0]["ids"]


def missing(store: Store, label: str, ids: Sequence[str]) -> list[str]:
    return store.read(query("serve/missing", Label=label), ids=ids)[0]["ids"]


def names(store: Store, label: str) -> dict[str, str]:
    """The name of every node of a label, by its id."""
    return dict(zip(*store.read(query("serve/names", Label=label))[0], strict=True))
