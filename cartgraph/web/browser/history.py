"""A customer's history, a page of products at a time."""

from dataclasses import dataclass
from typing import Any

from cartgraph.core.times import iso
from cartgraph.core.vocabulary import DUPLICATE, NEVER, REFUND_TYPE, UNDATED
from cartgraph.cypher import query
from cartgraph.graphstore.exploring.text_search import words_pattern
from cartgraph.shop.identity.resolve import customer_ids
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class OrderLine:
    """One purchase or return of a product."""

    time: str | None  # ISO 8601; None if it was loaded with no date
    quantity: float | None  # None for the return of a whole purchase
    refunded: bool  # in full


@dataclass(frozen=True)
class Interaction:
    """All of a customer's events of one kind with one product."""

    product_id: str
    name: str | None
    image: str | None
    relation: str
    count: int  # without fully refunded purchases, or additions to the cart that were removed
    last: str | None  # ISO 8601
    lines: list[OrderLine]  # newest first; empty for views and carts


@dataclass(frozen=True)
class History:
    """One page of a customer's interactions. Those with the same product are next to each other."""

    newest: list[Interaction]
    total: int  # interactions on all pages
    products: int  # distinct products on all pages


def read_history(workspace: Workspace, customer: str, text: str, offset: int, n: int) -> History:
    """Read a page of a customer's interactions with products whose names match `text`.

    The page covers `n` products after skipping `offset`, in the order of their latest event, newest first.
    """
    [id] = customer_ids(workspace, [customer])
    [page] = workspace.store.read(
        query("browse/history"), customer=id, pattern=words_pattern(text), offset=offset, n=n, never_counted=DUPLICATE
    )
    return History([_interaction(**edge) for edge in page["edges"]], page["total"], page["products"])


def _interaction(
    times: list[int], quantities: list[float] | None, undone: list[int] | None, **edge: Any
) -> Interaction:
    """Build an `Interaction` from an event edge's properties, which docs/graph.md describes.

    The three lists have an entry for each event. `undone` holds when it was refunded, or NEVER, or DUPLICATE for an
    event that never counted, which is left out.
    """
    if edge["relation"] not in ("BOUGHT", REFUND_TYPE):
        return Interaction(**edge, lines=[])
    events = zip(times, quantities or [1.0] * len(times), undone or [NEVER] * len(times), strict=True)
    lines = [
        OrderLine(None if time == UNDATED else iso(time), quantity or None, refunded=undone_at != NEVER)
        for time, quantity, undone_at in events
        if undone_at != DUPLICATE
    ]
    return Interaction(**edge, lines=lines[::-1])
