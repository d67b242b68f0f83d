"""Lists for a customer, a visitor, a cart or a product, and explanations."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

import pandas as pd
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from cartgraph.core.request import Request
from cartgraph.graphstore.lists.list_reader import ListRow
from cartgraph.shop.ingest.input_tables import read_selection
from cartgraph.shop.serving.explain import Explanation, explain
from cartgraph.shop.serving.recommend import answer, table
from cartgraph.shop.serving.related import related
from cartgraph.shop.serving.requests import ListOptions, build_request, resolve_recipients
from cartgraph.shop.serving.visitors import visitor_history
from cartgraph.shop.workspace import Workspace
from cartgraph.web.routes import CurrentShop, Id, Parameters
from cartgraph.web.routes.events import MAX_EVENTS, Time

MOST_ROWS, MOST_CUSTOMERS = 200, 1000

router = APIRouter(tags=["lists"])

Ids = Annotated[list[Id], Field(max_length=1000)]


class ListParameters(Parameters):
    # `ListOptions`, under the same names. `only` and `exclude` must stay lists: to `build_request`, text names a file.
    n: int = Field(default=10, ge=1, le=MOST_ROWS)
    category: Ids = Field(default=[], description="Only these categories, by path or name, with their subtrees")
    brand: Ids = Field(default=[], description="Only these brands")
    tag: Ids = Field(default=[], description="Only products with one of these tags")
    min_price: float | None = None
    max_price: float | None = None
    only: Ids | None = Field(default=None, description="Only these products")
    exclude: Ids | None = Field(default=None, description="Not these products")
    per_category: int | None = Field(
        default=None, ge=1, le=MOST_ROWS, description="At most this many rows from one category"
    )

    def request(self, workspace: Workspace) -> Request:
        return build_request(workspace, **self.model_dump(include=set(ListOptions.__annotations__)))


class PersonParameters(ListParameters):
    not_bought: bool = Field(default=False, description="Leave out what they have bought")
    new_only: bool = Field(default=False, description="And also what they have viewed or carted")

    def request(self, workspace: Workspace) -> Request:
        return replace(super().request(workspace), not_bought=self.not_bought, new_only=self.new_only)


class ForCustomer(PersonParameters):
    customer: Id = Field(description="An unknown one gets what is trending")
    live: bool = Field(
        default=True, description="False reads the stored list, which is quicker and misses the newest events"
    )


class Seen(Parameters):
    product_id: Id
    event: Literal["view", "cart", "purchase"] = "view"
    time: Time | None = None


class ForVisitor(PersonParameters):
    events: list[Seen] = Field(max_length=MAX_EVENTS)


class Sent(Parameters):
    customer_id: Id
    product_id: Id


class ForMailing(PersonParameters):
    customers: list[Id] = Field(min_length=1, max_length=MOST_CUSTOMERS)
    sent: list[Sent] = Field(default=[], description="What to leave out for each customer, as sent before")


class ForCart(ListParameters):
    product: Ids = Field(default=[], description="Once for each product in the cart")


class ForProduct(ListParameters):
    product: Id


class ForPair(Parameters):
    customer: Id
    product: Id
    paths: int = Field(default=3, ge=1, le=20, description="The most paths of each kind")


class Item(BaseModel):
    rank: int
    product_id: str
    name: str | None
    score: float
    reason: str
    source: str = Field(description="Which list the row came from, so that a fallback is never silent")
    price: float | None
    url: str | None
    image: str | None


class Items(BaseModel):
    items: list[Item]


@router.get("/recommend")
def for_customer(shop: CurrentShop, asked: Annotated[ForCustomer, Query()]) -> Items:
    """A customer's list, from their events as they stand."""
    return _one_list(shop, resolve_recipients(shop, asked.request(shop), customers=[asked.customer])[0])


@router.post("/recommend/visitor")
def for_visitor(shop: CurrentShop, asked: ForVisitor) -> Items:
    """A list from the events of someone who is not in the graph. Nothing is stored."""
    events = [(one.product_id, one.event, one.time) for one in asked.events]
    return _one_list(shop, replace(asked.request(shop), visitors=visitor_history(shop, events)))


@router.post("/recommend/mailing")
def for_mailing(shop: CurrentShop, asked: ForMailing) -> list[dict[str, str | None]]:
    """A row a customer, as `recommend --wide` gives."""
    request = asked.request(shop)
    if asked.sent:
        _, sent = read_selection(shop, [pd.DataFrame([pair.model_dump() for pair in asked.sent])])
        request = replace(request, excluded_pairs=sent)
    columns, rows = table(shop, *resolve_recipients(shop, request, customers=asked.customers), wide=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


@router.get("/recommend/cart")
def for_cart(shop: CurrentShop, asked: Annotated[ForCart, Query()]) -> Items:
    """What goes with a cart."""
    return _one_list(shop, resolve_recipients(shop, asked.request(shop), cart=asked.product)[0])


@router.get("/similar")
def similar(shop: CurrentShop, asked: Annotated[ForProduct, Query()]) -> Items:
    """Alternatives to a product."""
    return _items(related(shop, "similar", asked.product, asked.request(shop)))


@router.get("/together")
def together(shop: CurrentShop, asked: Annotated[ForProduct, Query()]) -> Items:
    """What is bought with a product."""
    return _items(related(shop, "together", asked.product, asked.request(shop)))


@router.get("/explain")
def explanation(shop: CurrentShop, asked: Annotated[ForPair, Query()]) -> Explanation:
    """The paths, attention weights and signals behind a customer's score for a product."""
    return explain(shop, asked.customer, asked.product, asked.paths)


def _one_list(workspace: Workspace, request: Request) -> Items:
    return _items(next(iter(answer(workspace, request).values()), []))


def _items(rows: Sequence[ListRow]) -> Items:
    return Items(items=[Item(**row._asdict()) for row in rows])
