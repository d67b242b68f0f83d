"""What stands behind one customer's score for one product."""

from dataclasses import dataclass

from cartgraph.core.data.id_index import Pairs
from cartgraph.core.errors import InputError
from cartgraph.cypher import query
from cartgraph.graphstore.connection.plain_values import Path, read_plain
from cartgraph.graphstore.graph_reader import read_histories
from cartgraph.graphstore.lists import list_reader
from cartgraph.lists.reasons import reason_for
from cartgraph.shop.identity.resolve import customer_ids, product_ids
from cartgraph.shop.serving.api import ServingApi
from cartgraph.shop.serving.batching import run_blocking

MOST_ATTENDED = 10


@dataclass(frozen=True)
class Link:
    """A path from the customer to the product. Weights compare only within a kind."""

    kind: str  # own, bought_with, viewed_with, similar_to, attribute, or a loaded predicate
    weight: float
    path: Path


@dataclass(frozen=True)
class Attention:
    """The share of the model's attention that one of the customer's edges gets."""

    product_id: str
    name: str | None
    event: str
    weight: float


@dataclass(frozen=True)
class Explanation:
    customer_id: str
    product_id: str
    name: str | None
    model: str
    score: float  # on the scale of `score`
    rank: int | None  # its place in the list that `recommend` gives, if it is there
    reason: str
    paths: list[Link]
    attention: list[Attention]  # the heaviest of the customer's events, if the model attends
    shares: dict[str, float]  # each signal's share in the score; a drag is negative


def explain(shop: ServingApi, customer: str | int, product: str | int, paths: int = 3) -> Explanation:
    """The published model's score for a pair, with the `paths` best paths of each kind, its attention and signals."""
    store = shop.store
    [person], [id] = customer_ids(shop, [customer]), product_ids(shop, [product])
    published = shop.service.published_model()
    if list_reader.missing(store, "Customer", [person]):
        raise InputError(
            f"There is no customer {str(customer)!r}, so no path to show; check the id, or load their events."
        )
    model, history = published.model, read_histories(store, [person])
    listed = run_blocking(shop.recommend_async(person, n=published.publication.list_length)).items
    row = next((row for row in listed if row.product_id == id), None)
    _, found = read_plain(store, query("why"), {"customer": person, "product": id, "n": paths})
    attended = model.attention(history, id)[:MOST_ATTENDED]
    details = list_reader.details(store, [id, *(edge.product for edge in attended)])
    return Explanation(
        customer_id=str(customer),
        product_id=id,
        name=details[id].name,
        model=model.name,
        score=float(model.score(history, Pairs.from_ids([person], [id]))[0]),
        rank=row.rank if row else None,
        reason=row.reason if row else reason_for(history, id, published.index),
        paths=[Link(*values) for values in found],
        attention=[Attention(edge.product, details[edge.product].name, edge.event, edge.weight) for edge in attended],
        shares=model.shares(history, id),
    )
