"""What stands behind one customer's score for one product."""

from dataclasses import dataclass

from cartgraph.core.data.id_index import Pairs
from cartgraph.core.errors import InputError
from cartgraph.core.request import Request
from cartgraph.cypher import query
from cartgraph.graphstore.connection.plain_values import Path, read_plain
from cartgraph.graphstore.graph_reader import read_histories
from cartgraph.graphstore.lists import list_reader
from cartgraph.lists.reasons import reason_for
from cartgraph.shop.identity.resolve import customer_ids, product_ids
from cartgraph.shop.serving.live import current
from cartgraph.shop.serving.recommend import answer
from cartgraph.shop.workspace import Workspace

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


def explain(workspace: Workspace, customer: str | int, product: str | int, paths: int = 3) -> Explanation:
    """The published model's score for a pair, with the `paths` best paths of each kind, its attention and signals."""
    store = workspace.store
    [person], [id] = customer_ids(workspace, [customer]), product_ids(workspace, [product])
    opened = current(workspace).opened
    if list_reader.missing(store, "Customer", [person]):
        raise InputError(
            f"There is no customer {str(customer)!r}, so no path to show; check the id, or load their events."
        )
    model, history = opened.model, read_histories(store, [person])
    listed = answer(workspace, Request([person], n=opened.publication.list_length)).get(person, [])
    row = next((row for row in listed if row.product_id == id), None)
    _, found = read_plain(store, query("why"), {"customer": person, "product": id, "n": paths})
    attended = model.attention(history, id)[:MOST_ATTENDED]
    details = list_reader.details(store, [id, *(edge.product for edge in attended)])
    return Explanation(
        customer_id=str(customer),
        product_id=id,
        name=details[id][0],
        model=model.name,
        score=float(model.score(history, Pairs.from_ids([person], [id]))[0]),
        rank=row.rank if row else None,
        reason=row.reason if row else reason_for(history, id, opened.evidence),
        paths=[Link(*values) for values in found],
        attention=[Attention(edge.product, details[edge.product][0], edge.event, edge.weight) for edge in attended],
        shares=model.shares(history, id),
    )
