"""Ranking jobs for the published model. A job holds all that its result depends on, so it is also a cache key."""

from typing import NamedTuple

from cartgraph.core.request import NO_CAPS, Caps
from cartgraph.core.vocabulary import CART, UNDATED
from cartgraph.graphstore.lists.list_reader import CustomerState
from cartgraph.lists.rules import Candidate

# For each kind of list that needs no model, the sources of its own rows, in order. The top lists fill it up.
OWN_SOURCES = {
    "similar": ("similar", "viewed_with"),
    "together": ("bought_with", "viewed_with", "similar"),
    "also_viewed": ("viewed_with", "similar"),
    "buy_again": ("buy_again",),
    "recently_viewed": ("recently_viewed",),
    "trending": ("trending",),
    "best_sellers": ("best_seller",),
}


class Event(NamedTuple):
    """An event that came with a request, and is not in the graph."""

    product: str
    kind: int  # VIEW, CART or PURCHASE
    time: int = UNDATED
    session: int = 0
    quantity: float = 1.0
    price: float | None = None


class Shopper(NamedTuple):
    """The person whom a list is for: a customer in the graph, some events that came with the request, or both."""

    customer: CustomerState | None = None
    events: tuple[Event, ...] = ()
    only: tuple[str, ...] | None = None  # this person's own candidates
    excluded: tuple[str, ...] = ()  # and products that this person must not get
    name: str | None = None  # a visitor's id in a file of events

    @classmethod
    def with_cart(cls, products: tuple[str, ...]) -> "Shopper":
        """Make an anonymous shopper who has just put these products in their cart."""
        return cls(events=tuple(Event(product, CART) for product in sorted(set(products))))


class PersonalJob(NamedTuple):
    """A request for the model to rank the best `depth` products for a shopper.

    With `with_preferences`, the result also has a longer ranking, which is used to reorder a page's other lists.
    """

    shopper: Shopper
    depth: int
    not_bought: bool = False
    new_only: bool = False
    caps: Caps = NO_CAPS
    with_preferences: bool = False


class SourceJob(NamedTuple):
    """A request for the first `depth` products of a list that needs no model, such as "similar" or "trending"."""

    kind: str  # a key of OWN_SOURCES
    depth: int
    caps: Caps = NO_CAPS
    anchor: str | None = None  # the product that the list is about
    own: tuple[str, ...] = ()  # the rows of `buy_again` or `recently_viewed`, in order
    bought: tuple[str, ...] = ()  # what `max_repeats` counts


Job = PersonalJob | SourceJob


class Ranked(NamedTuple):
    """The result of a ranking job: its candidates, the best first, before merchandising rules are applied."""

    candidates: list[Candidate]
    preferences: tuple[str, ...] = ()  # a longer ranking by the model, with no caps or reasons

    @property
    def products(self) -> list[str]:
        return [candidate.product for candidate in self.candidates]


def size_of(job: Job, result: Ranked) -> int:
    """Estimate the memory of a job and its result, in units of one candidate."""
    if isinstance(job, SourceJob):
        ids = len(job.own) + len(job.bought)
    else:
        ids = 2 * len(job.shopper.events) + len(job.shopper.only or ()) + len(job.shopper.excluded)
    return 3 + len(result.candidates) + ids // 2 + len(result.preferences) // 20
