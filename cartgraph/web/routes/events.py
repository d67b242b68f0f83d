"""New events from a storefront."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import AfterValidator, AwareDatetime, Field, model_validator

from cartgraph.core.errors import InputError
from cartgraph.core.times import EPOCH
from cartgraph.shop.api import Shop
from cartgraph.web.event_posts import Post, Receipt, load_posts
from cartgraph.web.routes import Id, Parameters

MAX_EVENTS = 1000

router = APIRouter(tags=["events"])


def _past_utc_time(time: datetime) -> datetime:
    # Models measure age from the newest event, so one wrong clock would make every other event look old.
    if not EPOCH <= time <= datetime.now(UTC) + timedelta(days=1):
        raise ValueError("it should lie between 1970 and now")
    return time.astimezone(UTC)


Time = Annotated[AwareDatetime, AfterValidator(_past_utc_time), Field(examples=["2025-06-01T09:30:00Z"])]


class Event(Parameters):
    """An event is its customer, product, kind, time and session. The time is yours, so that a retry is the same one."""

    customer_id: Id | None = Field(default=None, description="Leave it out for a guest, and give `session_id`")
    product_id: Id
    event: Literal["view", "cart", "purchase", "refund"]
    time: Time
    session_id: Id | None = Field(default=None, description="A purchase's order")
    quantity: float | None = Field(default=None, gt=0, le=1e9)
    price: float | None = Field(default=None, ge=0, le=1e12)

    @model_validator(mode="after")
    def _require_customer_or_session(self) -> Self:
        if not (self.customer_id or self.session_id):
            raise ValueError("it needs a customer_id or a session_id")
        return self


class NewEvents(Parameters):
    events: list[Event] = Field(min_length=1, max_length=MAX_EVENTS)


@dataclass
class _Batch:
    posts: list[Post] = field(default_factory=list)
    load: "asyncio.Future[list[Receipt | InputError]] | None" = None


class PostBatcher:
    """Posts that arrive during a load wait, holding no thread, and share the next one."""

    def __init__(self, shop: Shop) -> None:
        self._shop, self._next_batch, self._lock = shop, _Batch(), asyncio.Lock()

    async def store(self, post: Post) -> Receipt:
        batch, at = self._next_batch, len(self._next_batch.posts)
        batch.posts.append(post)
        async with self._lock:
            if batch.load is None:
                self._next_batch = _Batch()
                batch.load = asyncio.ensure_future(run_in_threadpool(load_posts, self._shop, batch.posts))
            result = (await batch.load)[at]
        if isinstance(result, InputError):
            raise result
        return result


@router.post("/events")
async def post_events(request: Request, body: NewEvents) -> Receipt:
    """Store events. They are in the graph when this answers 200, and count in the next list. Sending one again changes
    nothing, so retry after any failure; while a load or a publish is writing, the answer is 503."""
    return await request.app.state.post_batcher.store([event.model_dump(mode="json") for event in body.events])
