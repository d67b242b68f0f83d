"""Endpoints for the shop's own systems: rules, aliases, logins, loads from another graph, erasure and reports."""

import os
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self

import pandas as pd
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field, model_validator

from cartgraph.core.errors import InputError
from cartgraph.loaders.report import LoadReport
from cartgraph.shop.administration.forget import Forgotten
from cartgraph.shop.administration.impact import Impact
from cartgraph.web.routes import CurrentShop, Id, Parameters

FROM_VARIABLE = "NEO4J_FROM_URI"
MAX_ROWS = 10_000

router = APIRouter(tags=["administration"])

DateText = Annotated[str, Field(max_length=60, examples=["2025-11-28", "2025-11-28T09:00:00Z"])]


class NewRule(Parameters):
    """A merchandising rule: block, pin or boost the products of `target`, or pair `target` with another product."""

    action: Literal["block", "pin", "boost", "pair"]
    target: Id
    kind: Id = Field(default="product", description="product, brand, category, tag, or one of `keep_columns`")
    partner: Id | None = Field(default=None, alias="with")
    weight: float | None = None
    start: DateText | None = None
    end: DateText | None = None
    placement: Id | None = Field(default=None, description="Where it holds; separate several with commas")


class NewRules(Parameters):
    """The rules to add."""

    rules: list[NewRule] = Field(max_length=MAX_ROWS)
    complete: bool = Field(default=False, description="Delete every rule that is not among these")


class Alias(Parameters):
    """Says that `alias` is another id for the customer or product `id`."""

    alias: Id
    id: Id
    kind: Literal["customer", "product"] = "customer"


class NewAliases(Parameters):
    """The aliases to add."""

    aliases: list[Alias] = Field(min_length=1, max_length=MAX_ROWS)


class Login(Parameters):
    """A customer who has signed in, and the visitor id or session that they had before."""

    customer_id: Id
    visitor_id: Id | None = Field(default=None, description="The customer_id under which their events were sent so far")
    session_id: Id | None = Field(default=None, description="Or the session, if those events had no customer_id")

    @model_validator(mode="after")
    def _require_visitor_or_session(self) -> Self:
        """Refuse a login that names neither a visitor nor a session."""
        if not (self.visitor_id or self.session_id):
            raise ValueError("it needs a visitor_id or a session_id")
        return self


class GraphSource(Parameters):
    """A Cypher query that reads events or products from the shop's other Neo4j."""

    kind: Literal["events", "products"]
    cypher: str = Field(min_length=1)


class Erasure(Parameters):
    """The customers to erase."""

    customers: list[Id] = Field(min_length=1, max_length=MAX_ROWS)


class Period(Parameters):
    """From `since` up to `until`. A date or time with no zone is in UTC."""

    since: datetime | date | None = None
    until: datetime | date | None = None


class PeriodWithStart(Period):
    """From `since`, which is required, up to `until`. A date or time with no zone is in UTC."""

    since: datetime | date


class PlacementRow(BaseModel):
    """One placement's activity in a period."""

    placement: str
    shown: int = Field(description="Lists served by POST /api/page")
    clicks: int
    orders: int = Field(description="Orders with a product that the buyer last clicked here, within seven days")
    revenue: float = Field(description="Of those products, net of refunds")


@dataclass(frozen=True)
class Loaded:
    """The result of a load: how many rows were stored, how many were skipped, and the loader's notes."""

    stored: int
    skipped: dict[str, int]  # by reason
    notes: list[str]  # such as which ids match nothing in the graph

    @classmethod
    def of(cls, report: LoadReport) -> Self:
        """Build the response from the loader's report."""
        return cls(report.stored, report.skipped, report.notes)


@router.get("/rules")
def stored_rules(shop: CurrentShop) -> list[dict[str, Any]]:
    """The rules, with how many products each applies to and whether it is in force."""
    return _records(shop.rules())


@router.post("/rules")
def post_rules(shop: CurrentShop, body: NewRules) -> Loaded:
    """Add rules, as `load rules` does. They hold from the next list on."""
    rows = [rule.model_dump(by_alias=True) for rule in body.rules]
    frame = pd.DataFrame(rows, columns=None if rows else ["action", "target"], dtype=object)
    return Loaded.of(shop.load_rules(frame, complete=body.complete, decimal=".", posted=True))


@router.post("/aliases")
def post_aliases(shop: CurrentShop, body: NewAliases) -> Loaded:
    """Merge ids of people or of products, as `load aliases` does."""
    return Loaded.of(shop.load_aliases(pd.DataFrame([alias.model_dump() for alias in body.aliases]), posted=True))


@router.post("/login")
def login(request: Request, shop: CurrentShop, body: Login) -> Loaded:
    """Say that a visitor has signed in. Their events so far, and any later ones, are the customer's."""
    if request.app.state.policy.visitor_ids.label_of(body.customer_id):
        # The public key would then open the customer's history to whoever has that browser.
        raise InputError("customer_id is a visitor id; give the customer's own id, and that one as visitor_id.")
    return Loaded.of(shop.login(body.customer_id, body.visitor_id, body.session_id))


@router.post("/load")
def load_from_graph(shop: CurrentShop, body: GraphSource) -> Loaded:
    """Load the rows that a Cypher query reads from the shop's other Neo4j.

    That database's address comes from NEO4J_FROM_URI in the server's environment, never from the request.
    """
    if not (uri := os.environ.get(FROM_VARIABLE)):
        raise InputError(f"This server has no other graph to read; start it with {FROM_VARIABLE} set.")
    load = shop.load_events if body.kind == "events" else shop.load_products
    return Loaded.of(load(cypher=body.cypher, from_=uri))


@router.post("/forget")
def post_forget(shop: CurrentShop, body: Erasure) -> Forgotten:
    """Erase customers, under all their aliases, for good."""
    return shop.forget(body.customers)


@router.get("/impact")
def shop_impact(shop: CurrentShop, period: Annotated[PeriodWithStart, Query()]) -> Impact:
    """Compare the sales of the customers who got recommendations with those of the A/B test's control group."""
    return shop.impact(period.since, period.until)


@router.get("/placements")
def placements(shop: CurrentShop, period: Annotated[Period, Query()]) -> list[PlacementRow]:
    """For each placement, the lists shown and their clicks, orders and revenue, highest revenue first."""
    return [PlacementRow(**row) for row in _records(shop.placements(period.since, period.until))]


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a DataFrame's rows as dictionaries, with None for missing values."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
