"""What a shopper's browser may post with the public key: its own views and carts, of products that exist."""

from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from cachetools.func import ttl_cache
from fastapi import HTTPException

from cartgraph.core.ids import stored_id
from cartgraph.graphstore import aliases
from cartgraph.shop.api import Shop
from cartgraph.shop.identity.product_resolver import ProductResolver
from cartgraph.shop.ingest.post_parsing import Post
from cartgraph.web.access import Caller

MAX_PUBLIC_EVENTS = 50
PUBLIC_KINDS = ("view", "cart", "remove_from_cart")
# A browser's time that is further ahead is replaced by ours. Within it, a retry stays the same event.
CLOCK_TOLERANCE = timedelta(seconds=5)
CATALOGUE_SECONDS = 300
UNKNOWN_PRODUCT = "an unknown product"
MERGED_VISITOR = "a visitor who has signed in since"  # cartgraph.js asks for a new visitor id when it sees this


def authorise_events(caller: Caller, events: Post) -> set[str]:
    """Raise a 403 unless a public caller may post all of these. Returns the visitor ids among their customers."""
    if len(events) > MAX_PUBLIC_EVENTS:
        raise HTTPException(403, f"The public key posts at most {MAX_PUBLIC_EVENTS} events at a time.")
    for event in events:
        if event["event"] not in PUBLIC_KINDS or event["price"] is not None or event["order_id"]:
            raise HTTPException(403, "The public key posts no purchases, prices or orders; send them from your server.")
        if not event["customer_id"]:  # a session alone could be another guest's, or an alias of a customer
            raise HTTPException(403, "With the public key, an event needs a customer_id; POST /api/visitor gives one.")
    return {id for id in {event["customer_id"] for event in events} if not caller.authorise(id)}


class EventScreen:
    """Filters the events that browsers post with the public key.

    It leaves out an event that would create a product, and one whose visitor id has been merged into a customer, which
    would write to that customer's history.

    Products' own ids are always looked up afresh. Matching any other id needs the whole catalogue, which is cached for
    a while, so that a stream of unknown ids cannot make the server read it again and again.
    """

    def __init__(self, shop: Shop) -> None:
        self._shop = shop
        self._resolver = ttl_cache(maxsize=1, ttl=CATALOGUE_SECONDS)(ProductResolver)

    def screen(self, events: Post, visitors: Collection[str]) -> tuple[Post, Counter[str]]:
        """Return the events to store, and how many were left out for each reason.

        `visitors` are the visitor ids among the events' customers. A time in the future is replaced by the present.
        """
        store = self._shop.store
        products = self._resolver(store).find_any(list({stored_id(event["product_id"]) for event in events}))
        merged = aliases.canonical_ids(store, "customer", list(visitors))
        now, kept, skipped = datetime.now(UTC), [], Counter[str]()
        for event in events:
            if event["customer_id"] in merged:
                skipped[MERGED_VISITOR] += 1
            elif product := products.get(stored_id(event["product_id"])):
                ahead = datetime.fromisoformat(event["time"]) > now + CLOCK_TOLERANCE
                kept.append({**event, "product_id": product, "time": now.isoformat() if ahead else event["time"]})
            else:
                skipped[UNKNOWN_PRODUCT] += 1
        return kept, skipped
