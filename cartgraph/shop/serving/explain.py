"""Explain one customer's score for one product: its reason, graph paths, attention weights and signals."""

from dataclasses import dataclass
from typing import Unpack

from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Pairs
from cartgraph.core.errors import InputError
from cartgraph.core.model import CandidateFilter
from cartgraph.cypher import query
from cartgraph.graphstore.connection.plain_values import Node, Path, Step, read_plain
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.graph_reader import read_histories
from cartgraph.graphstore.lists import list_reader
from cartgraph.graphstore.lists.list_reader import ListRow
from cartgraph.lists.ranking import PERSONAL, seen_exclusions
from cartgraph.lists.reasons import reason_of
from cartgraph.lists.rules import Candidate
from cartgraph.shop.identity.resolve import customer_ids, product_ids
from cartgraph.shop.serving.api import ServingApi
from cartgraph.shop.serving.batching import run_blocking
from cartgraph.shop.serving.requests import PersonOptions

MAX_ATTENTION_ROWS = 10
# What a reason's code says that two products have between them: a published relationship, or a shared node.
RELATIONSHIP_OF_CODE = {"bought_with": "BOUGHT_WITH", "viewed_with": "VIEWED_WITH", "similar": "SIMILAR_TO"}
LABEL_OF_CODE = {"same_brand": "Brand", "same_category": "Category", "same_tag": "Tag", "same_attribute": "Entity"}


@dataclass(frozen=True)
class Link:
    """A path in the graph from the customer to the product. Weights are comparable only between paths of one kind."""

    kind: str  # own, bought_with, viewed_with, similar_to, attribute, unpublished, or a loaded predicate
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
    """The result of `Shop.explain`: a customer's score and rank for a product, and the evidence for them."""

    customer_id: str
    product_id: str
    name: str | None
    model: str
    score: float  # on the scale of `score`
    rank: int | None  # its place in the list that `recommend` gives with the same options, if it is there
    reason: str
    paths: list[Link]  # the first is the reason's own, if the reason names another product
    attention: list[Attention]  # the heaviest of the customer's events, if the model has attention
    shares: dict[str, float]  # each signal's share in the score; negative if it lowers the score


def explain(
    shop: ServingApi, customer: str | int, product: str | int, paths: int, **options: Unpack[PersonOptions]
) -> Explanation:
    """Explain a product's score for a customer, and its rank and reason in the list that has these `options`."""
    store = shop.store
    [person], [id] = customer_ids(shop, [customer]), product_ids(shop, [product])
    published = shop.service.published_model()
    if list_reader.missing(store, "Customer", [person]):
        raise InputError(
            f"There is no customer {str(customer)!r}, so no path to show; check the id, or load their events."
        )
    history, publication = read_histories(store, [person]), published.publication
    # A list without the customer's own products is ordered by another reranker, or even another model.
    not_bought = bool(options.get("not_bought") or publication.not_bought)
    excluded = seen_exclusions(history, not_bought, bool(options.get("new_only") or publication.new_only))
    model = published.model.for_history(history, CandidateFilter(excluded=excluded))
    options.setdefault("live", False)
    options.setdefault("n", publication.list_length)
    listed = run_blocking(shop.recommend_async(person, **options)).items
    row = next((row for row in listed if row.product_id == id), None)
    shown = row or _unlisted_row(shop, history, id)
    reason, code, through = shown.reason, shown.reason_code, shown.reason_product_id
    attended = model.attention(history, id)[:MAX_ATTENTION_ROWS]
    details = list_reader.details(store, [id, *(edge.product for edge in attended)])
    _, found = read_plain(store, query("why"), {"customer": person, "product": id, "n": paths})
    links = [Link(*values) for values in found]
    target = Node("Product", id, details[id].name)
    if through and code and (reason_link := _reason_link(store, person, through, target, code)):
        links = list(dict.fromkeys([reason_link, *links]))
    return Explanation(
        customer_id=str(customer),
        product_id=id,
        name=details[id].name,
        model=model.name,
        score=float(model.score(history, Pairs.from_ids([person], [id]))[0]),
        rank=row.rank if row else None,
        reason=reason,
        paths=links,
        attention=[Attention(edge.product, details[edge.product].name, edge.event, edge.weight) for edge in attended],
        shares=model.shares(history, id),
    )


def _unlisted_row(shop: ServingApi, history: Histories, product: str) -> ListRow:
    """For a product that is not in the person's list, make the row that it would have, so as to show its reason."""
    snapshot = run_blocking(shop.service.snapshot())
    found = reason_of(history, product, snapshot.rankings.published.index)
    candidate = Candidate(product, 0.0, PERSONAL, found.code[0], found.template[0], found.product[0])
    return run_blocking(snapshot.catalogue.rows([[candidate]]))[0][0]


def _reason_link(store: Store, customer: str, through: str, product: Node, code: str) -> Link | None:
    """Return the graph path that a reason describes, from the customer via the product `through`, or None.

    `code` is the reason's code. The path need not be among the highest-weighted ones.
    """
    parameters = {"customer": customer, "through": through, "product": product.id}
    links = [Link(*values) for values in read_plain(store, query("browse/reason_paths"), parameters)[1]]
    if label := LABEL_OF_CODE.get(code):
        return next((link for link in links if link.path.steps[-1].object.label == label), None)
    if not (links and (relationship := RELATIONSHIP_OF_CODE.get(code))):
        return None
    by_kind = {link.kind: link for link in reversed(links)}
    # A reason may rest on a link that is too far down a product's list to be published as an edge.
    [event] = by_kind["event"].path.steps
    return by_kind.get(relationship.lower()) or Link(
        "unpublished", 0.0, Path((event, Step(event.object, relationship, product)))
    )
