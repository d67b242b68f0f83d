"""Endpoints that take events from a storefront, and give anonymous shoppers an id."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator

from cartgraph.core.times import EPOCH
from cartgraph.shop.ingest.post_parsing import Post
from cartgraph.shop.ingest.posts import Receipt
from cartgraph.web.access import PUBLIC, VISITOR_LABEL, caller_of
from cartgraph.web.public_events import authorise_events
from cartgraph.web.routes import Id, Parameters

MAX_EVENTS = 1000
FORGED_CLICK = "a click whose recommendation_id is not this shop's; its view is stored"

router = APIRouter(tags=["events"])


def _past_utc_time(time: datetime) -> datetime:
    """Return the time in UTC. Raises ValueError if it is before 1970 or more than a day in the future."""
    # Models measure age from the newest event, so one wrong clock would make every other event look old.
    if not EPOCH <= time <= datetime.now(UTC) + timedelta(days=1):
        raise ValueError("it should lie between 1970 and now")
    return time.astimezone(UTC)


Time = Annotated[AwareDatetime, AfterValidator(_past_utc_time), Field(examples=["2025-06-01T09:30:00Z"])]


class Event(Parameters):
    """One event. The caller gives its time, which is part of its identity, so that a retry is the same event."""

    customer_id: Id | None = Field(default=None, description="Leave it out for a guest, and give `session_id`")
    product_id: Id
    event: Literal["view", "cart", "remove_from_cart", "purchase", "refund"]
    time: Time
    session_id: Id | None = Field(default=None, description="A visit")
    order_id: Id | None = Field(default=None, description="A purchase's or a refund's order")
    recommendation_id: Id | None = Field(default=None, description="From POST /api/page. It makes a view a click")
    quantity: float | None = Field(default=None, gt=0, le=1e9)
    price: float | None = Field(default=None, ge=0, le=1e12)

    @model_validator(mode="after")
    def _require_customer_or_session(self) -> Self:
        """Refuse an event with no customer or session, unless it is a purchase or refund with an order id."""
        if not (self.customer_id or self.session_id or (self.order_id and self.event in ("purchase", "refund"))):
            raise ValueError("it needs a customer_id or a session_id")
        return self


class NewEvents(Parameters):
    """The events to store."""

    events: list[Event] = Field(min_length=1, max_length=MAX_EVENTS)


class NewVisitor(BaseModel):
    """An anonymous shopper's id."""

    visitor_id: str = Field(description="Use it as `customer_id` in events, and as `customer` when asking for lists")


@router.post("/events", openapi_extra=PUBLIC)
async def post_events(request: Request, body: NewEvents) -> Receipt:
    """Store events. They are in the graph when this answers 200, and count in the next list. Sending one again changes
    nothing, so retry after any failure. The public key posts only views and carts, of products that exist."""
    state, caller = request.app.state, caller_of(request)
    events: Post = [event.model_dump(mode="json") for event in body.events]
    skipped = Counter[str]()
    if caller.is_public:
        visitors = authorise_events(caller, events)
        events, skipped = await run_in_threadpool(state.event_screen.screen, events, visitors)
    receipt = await state.post_batcher.store(events) if events else Receipt(0, {})
    if any(event["recommendation_id"] for event in events):
        skipped[FORGED_CLICK] = await run_in_threadpool(state.shop.record_clicks, events)
    return Receipt(receipt.stored, dict(skipped + Counter(receipt.skipped)))


@router.post("/visitor", openapi_extra=PUBLIC)
async def new_visitor(request: Request) -> NewVisitor:
    """A random id for an anonymous shopper. Nothing is stored until an event names it."""
    return NewVisitor(visitor_id=request.app.state.policy.visitor_ids.issue(VISITOR_LABEL))
