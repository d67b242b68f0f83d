"""The endpoints that give lists: for a whole page, a customer, a visitor, a cart or a product, and explanations."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from cartgraph.core.settings.placements import MAX_PLACEMENT_ROWS
from cartgraph.graphstore.lists.list_reader import ListRow
from cartgraph.shop.api import Shop
from cartgraph.shop.serving.api import DEFAULT_WEIGHT
from cartgraph.shop.serving.explain import Explanation
from cartgraph.shop.serving.page import MAX_OFFSET, MAX_PLACEMENTS, count_fallbacks
from cartgraph.shop.serving.recommend import ListAnswer
from cartgraph.web.access import PUBLIC, caller_of
from cartgraph.web.metrics import count_rows
from cartgraph.web.routes import CurrentShop, Id, Parameters
from cartgraph.web.routes.events import MAX_EVENTS, Time
from cartgraph.web.routes.query_string import QueryString

MAX_CUSTOMERS, MAX_ANCHORS = 1000, 100

router = APIRouter(tags=["lists"])

Ids = Annotated[list[Id], Field(max_length=1000)]
Cap = Annotated[int, Field(ge=1, le=MAX_PLACEMENT_ROWS)]


class ListParameters(Parameters):
    """The options of every list. Each has the name that the methods of `Shop` give it."""

    n: Cap = 10
    category: Ids = Field(default=[], description="Only these categories, by path or name, with their subtrees")
    brand: Ids = Field(default=[], description="Only these brands")
    tag: Ids = Field(default=[], description="Only products with one of these tags")
    where: Ids = Field(default=[], description="Only these values of catalogue columns, each like `colour=red`")
    min_price: float | None = None
    max_price: float | None = None
    # These two must stay lists: `Shop` takes a single text for the name of a file.
    only: Ids | None = Field(default=None, description="Only these products")
    exclude: Ids | None = Field(default=None, description="Not these products")
    per_category: Cap | None = Field(default=None, description="At most this many rows from one category")
    max_repeats: int | None = Field(default=None, ge=0, le=10_000, description="At most this many already bought")
    max_similar: Cap | None = Field(default=None, description="At most this many near-duplicates of each other")


class PersonParameters(ListParameters):
    """The options of a list for a person."""

    not_bought: bool = Field(default=False, description="Leave out what they have bought")
    new_only: bool = Field(default=False, description="And also what they have viewed or carted")


class ForCustomer(PersonParameters):
    """A request for a customer's list."""

    customer: Id = Field(description="An unknown one gets what is trending")
    live: bool | None = Field(
        default=None, description="Score it, or read the stored list. By default, read that if it is up to date"
    )


class GivenEvent(Parameters):
    """An event that counts for this request alone, and is not stored."""

    product_id: Id
    event: Literal["view", "cart", "purchase", "remove_from_cart"] = "view"
    time: Time | None = None


GivenEvents = Annotated[list[GivenEvent], Field(max_length=MAX_EVENTS)]


class ForVisitor(PersonParameters):
    """A request for a list from given events, for someone who is not in the graph."""

    events: GivenEvents


class ForPage(PersonParameters):
    """A page's placements and context. Any option of a list overrides that of every placement."""

    placements: list[Id] = Field(min_length=1, max_length=MAX_PLACEMENTS, examples=[["for_you", "trending"]])
    customer: Id | None = None
    events: GivenEvents | None = None
    product: Id | None = Field(default=None, description="The product whose page it is")
    cart: Ids | None = None
    category: Id | Ids | None = Field(default=None, description="The category whose page it is")  # type: ignore[assignment]
    where: dict[Id, Id | Ids] | Ids = Field(default=[], description='Such as `{"market": "de"}`')  # type: ignore[assignment]
    offset: int = Field(default=0, ge=0, le=MAX_OFFSET, description="Skip this many rows of each list")


class ForRerank(Parameters):
    """The products to reorder, and the customer or the events to order them for."""

    products: Ids
    customer: Id | None = None
    events: GivenEvents | None = None
    weight: float = Field(default=DEFAULT_WEIGHT, ge=0, le=1, description="0 keeps the given order; 1 is the model's")


class Sent(Parameters):
    """A product that a customer has already been sent."""

    customer_id: Id
    product_id: Id


class ForMailing(PersonParameters):
    """A request for the lists of several customers, for a mailing."""

    customers: list[Id] = Field(min_length=1, max_length=MAX_CUSTOMERS)
    sent: list[Sent] = Field(default=[], description="What to leave out for each customer, as sent before")


class ForCart(ListParameters):
    """A request for the products that go with a cart."""

    product: Ids = Field(default=[], description="Once for each product in the cart")


class ForProducts(ListParameters):
    """A request for the related products of one or more products."""

    product: list[Id] = Field(min_length=1, max_length=MAX_ANCHORS, description="Repeat it for several lists")


class ForPair(Parameters):
    """A customer and a product to explain. The last three options choose the list that gives its rank and reason."""

    customer: Id
    product: Id
    paths: int = Field(default=3, ge=1, le=20, description="The most paths of each kind")
    not_bought: bool = False
    new_only: bool = False
    live: bool = False


# The response models below are only for the OpenAPI document. Validating a list would cost more than making it.


class Item(BaseModel):
    """One recommended product in a list, with its rank, score and reason."""

    rank: int
    product_id: str
    name: str | None
    score: float
    reason: str
    source: str = Field(description="Which list the row came from, so that a fallback is never silent")
    price: float | None
    url: str | None
    image: str | None
    reason_code: str | None
    reason_product_id: str | None = Field(description="The product that the reason refers to")


class AnchoredItem(Item):
    """One row of a product's list of related products."""

    anchor_id: str | None = Field(default=None, description="The product whose list it is, when there are several")


Unknown = Annotated[dict[str, list[str]], Field(description="The products, customers and categories passed over")]


class Items(BaseModel):
    """One list, and the ids in the request that are unknown."""

    items: list[Item]
    stored: bool = Field(description="Whether it was read from the published edges, and not scored")
    unknown: Unknown


class ProductItems(BaseModel):
    """The related products of one or more products, and the ids in the request that are unknown."""

    items: list[AnchoredItem]
    stored: bool
    unknown: Unknown


class PlacementItems(BaseModel):
    """The list for one placement, which is a named slot on a page."""

    placement: str
    recommendation_id: str = Field(description="Send it with a view, to count a click on this list")
    items: list[Item]


class PageLists(BaseModel):
    """A list for each placement of a page, and the ids in the request that are unknown."""

    lists: list[PlacementItems]
    unknown: Unknown


CUSTOMER_QUERY, CART_QUERY, PRODUCTS_QUERY = QueryString(ForCustomer), QueryString(ForCart), QueryString(ForProducts)


@router.get("/recommend", response_model=Items, openapi_extra=PUBLIC | CUSTOMER_QUERY.openapi)
async def for_customer(request: Request) -> Response:
    """Recommend products for a customer, taking their latest events into account."""
    asked = CUSTOMER_QUERY.parse(request)
    follow = caller_of(request).authorise(asked.customer)
    return _list_response(
        request, "for_you", await _shop(request).recommend_async(follow_aliases=follow, **_sent_options(asked))
    )


@router.get("/similar", response_model=ProductItems, openapi_extra=PUBLIC | PRODUCTS_QUERY.openapi)
async def similar(request: Request) -> Response:
    """Alternatives to a product."""
    return await _product_lists(request, "similar")


@router.post("/page", response_model=PageLists, openapi_extra=PUBLIC)
async def page(request: Request, asked: ForPage) -> Response:
    """Fill several placements, with no product twice, and none of the page's own product or cart."""
    follow = caller_of(request).authorise(asked.customer)
    filled = await _shop(request).page_async(follow_aliases=follow, **_sent_options(asked))
    count_rows(request, sum(len(one.items) for one in filled.lists), sum(one.fallback_rows for one in filled.lists))
    lists = [
        {"placement": one.placement, "recommendation_id": one.recommendation_id, "items": _row_dicts(one.items)}
        for one in filled.lists
    ]
    return _json_response({"lists": lists, "unknown": filled.unknown})


@router.get("/recommend/cart", response_model=Items, openapi_extra=PUBLIC | CART_QUERY.openapi)
async def for_cart(request: Request) -> Response:
    """What goes with a cart."""
    asked = CART_QUERY.parse(request)
    answer = await _shop(request).recommend_async(cart=asked.product, **_sent_options(asked, "product"))
    return _list_response(request, "cart", answer)


@router.get("/together", response_model=ProductItems, openapi_extra=PUBLIC | PRODUCTS_QUERY.openapi)
async def together(request: Request) -> Response:
    """What is bought with a product."""
    return await _product_lists(request, "together")


@router.post("/recommend/visitor", response_model=Items, openapi_extra=PUBLIC)
async def for_visitor(request: Request, asked: ForVisitor) -> Response:
    """A list from the events of someone who is not in the graph. Nothing is stored."""
    return _list_response(request, "for_you", await _shop(request).recommend_async(**_sent_options(asked)))


@router.post("/rerank", response_model=Items, openapi_extra=PUBLIC)
async def rerank(request: Request, asked: ForRerank) -> Response:
    """Put a category page or search results in one shopper's order. Unknown, unavailable and blocked ids go last."""
    follow = caller_of(request).authorise(asked.customer)
    answer = await _shop(request).rerank_async(follow_aliases=follow, **_sent_options(asked))
    return _json_response({"items": _row_dicts(answer.items), "stored": False, "unknown": answer.unknown})


@router.post("/recommend/mailing")
def for_mailing(shop: CurrentShop, asked: ForMailing) -> list[dict[str, str | None]]:
    """Recommend for many customers at once. Each has one row with all their products, as in `recommend --wide`."""
    options = _sent_options(asked, "sent")
    if asked.sent:
        sent = pd.DataFrame([pair.model_dump() for pair in asked.sent])
        options["exclude"] = [sent, *([pd.DataFrame({"product_id": asked.exclude})] if asked.exclude else [])]
    columns, rows = shop.recommend_rows(wide=True, **options)
    return [dict(zip(columns, row, strict=True)) for row in rows]


@router.get("/explain")
def explanation(shop: CurrentShop, asked: Annotated[ForPair, Query()]) -> Explanation:
    """The paths, attention weights and signals behind a customer's score for a product."""
    return shop.explain(
        asked.customer, asked.product, asked.paths, **_sent_options(asked, "customer", "product", "paths")
    )


async def _product_lists(request: Request, kind: Literal["similar", "together"]) -> Response:
    """Answer a request for the "similar" or bought-"together" lists of one or more products.

    With several products, each row has an `anchor_id` that says whose list it is in.
    """
    asked = PRODUCTS_QUERY.parse(request)
    answers = await _shop(request).related_async(kind, asked.product, **_sent_options(asked, "product"))
    if len(asked.product) == 1:
        return _list_response(request, kind, *answers.values())
    rows = [row for answer in answers.values() for row in answer.items]
    count_rows(request, len(rows), count_fallbacks(kind, rows))
    items = [{"anchor_id": id, **item} for id, answer in answers.items() for item in _row_dicts(answer.items)]
    unknown = {"products": [id for id, answer in answers.items() if answer.unknown["products"]]}
    return _json_response(
        {"items": items, "stored": all(answer.stored for answer in answers.values()), "unknown": unknown}
    )


def _shop(request: Request) -> Shop:
    return request.app.state.shop


def _sent_options(asked: Parameters, *omit: str) -> dict[str, Any]:
    """Return the parameters that the caller sent, as keyword arguments, without those named in `omit`."""
    return asked.model_dump(exclude_unset=True, exclude_none=True, exclude=set(omit) or None)


def _list_response(request: Request, kind: str, answer: ListAnswer) -> Response:
    """Build the response for one list, and count its rows in the metrics.

    `kind` is the list that was asked for, such as "for_you" or "cart", which decides which rows count as fallbacks.
    """
    count_rows(request, len(answer.items), count_fallbacks(kind, answer.items))
    return _json_response({"items": _row_dicts(answer.items), "stored": answer.stored, "unknown": answer.unknown})


def _row_dicts(rows: Sequence[ListRow]) -> list[dict[str, Any]]:
    return [row._asdict() for row in rows]


def _json_response(body: dict[str, Any]) -> Response:
    """Serialise a response without validating it. NaN and infinity become null."""
    return Response(to_json(body, inf_nan_mode="null"), media_type="application/json")
