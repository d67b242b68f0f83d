"""The reranker's training queries: histories cut from the shop's own past, with the events that came next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from cartgraph.core.data.array_ops import is_in, rank_in_group, unique_sorted
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.vocabulary import CART, DAY, NEVER, PURCHASE, UNDATED
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.cooccurrence import visits
from cartgraph.models.validation import hold_out

MAX_QUERIES, MAX_EVENTS = 3000, 1_000_000  # of one kind in one query set
USUAL_WINDOWS, MAX_WINDOWS = 2, 8
LARGE_LOG = 1_000_000  # events, from which one window is enough
# In a log of under SMALL_LOG events, windows are added until they hold twice ENOUGH_CUSTOMERS returning buyers. If
# the latest two give under ENOUGH_CUSTOMERS queries about customers, pairs are hidden at random as well.
SMALL_LOG, ENOUGH_CUSTOMERS = 200_000, 500
COLD_START_SHARE = 0.08  # of the products, which lose all their events when pairs are hidden
MAX_CART = 6  # products in a cart that is made from an order
MAX_CUTS = 4  # a visit is cut at up to so many random places, which gives a small shop more queries


class RequestKind(IntEnum):
    """Who asks for a list, and which products may be in it. Each kind has a reranker of its own.

    A kind that ends in NEW lists only products that are new to the person. UNSOLD is the item cold-start case.
    """

    CUSTOMER = 0
    CUSTOMER_NEW = 1
    VISITOR = 2
    VISITOR_NEW = 3
    UNSOLD = 4  # only products with no event may be listed

    @property
    def new_only(self) -> bool:
        """Whether the person's own products are left out of the list."""
        return self not in (RequestKind.CUSTOMER, RequestKind.VISITOR)

    @property
    def is_visitor(self) -> bool:
        """Whether the list is for an anonymous visitor, as opposed to a customer."""
        return self in (RequestKind.VISITOR, RequestKind.VISITOR_NEW)


@dataclass(frozen=True)
class QuerySet:
    """Training queries: people's histories, with their target events for one or more kinds of request.

    The histories are scored once for all the kinds.
    """

    histories: Histories
    targets: dict[RequestKind, Histories]  # of the same people, some of whom have no target of a kind
    products: Ids | None = None  # the only ones that may be listed

    def count(self, kind: RequestKind) -> int:
        """Return how many people have a target of this kind."""
        return int(np.count_nonzero(np.diff(self.targets[kind].starts))) if kind in self.targets else 0


def folds(graph: Graph, settings: BlendSettings, rng: np.random.Generator) -> Iterator[tuple[Graph, list[QuerySet]]]:
    """Yield the folds that the reranker learns from, each as a training graph and its queries.

    The candidate generators are fitted on the graph, which lacks the queries' targets. Time windows come first, oldest
    first. A fold of randomly hidden customer-product pairs follows if there are no windows, or if a small log has few
    returning customers, since the windows then say little about all those who have not been back.
    """
    windows, customers = _windows(graph, settings), []
    for start, end in windows:
        past = graph.before(start)
        if len(past.events) and (queries := temporal_queries(past, graph, end, rng)):
            customers.append(sum(one.count(RequestKind.CUSTOMER_NEW) for one in queries))
            yield past, queries
    if not windows or (sum(customers[-USUAL_WINDOWS:]) < ENOUGH_CUSTOMERS and len(graph.events) < SMALL_LOG):
        held_out = hold_out(graph, int(rng.integers(2**31)), share=0.3, people=0.5, most=3 * MAX_QUERIES)
        if len(held_out):
            treated_as_unsold = graph.catalogue.listed & (rng.random(len(graph.products)) < COLD_START_SHARE)
            rest = graph.hiding(held_out).hiding(graph.histories.where(treated_as_unsold[graph.events.product]).pairs())
            # A hidden product is never a repeat purchase, so it would undo what the windows teach of buying again.
            yield rest, hidden_pair_queries(rest, graph, rng, held_out, with_own_products=not windows)


def _windows(graph: Graph, settings: BlendSettings) -> list[tuple[int, int]]:
    """Return the start and end of each time window, oldest first. The last ends with the log."""
    events = graph.events
    dated = events.time[(events.time != UNDATED) & (events.time <= graph.now)]
    # The earliest thousandth is left out of the span, since a mistyped date would stretch it.
    span = graph.now - int(np.quantile(dated, 0.001, method="lower")) if len(dated) else 0
    length = int(min(settings.window * DAY, span / 6))
    if not length:
        return []
    count = settings.windows or (1 if len(dated) > LARGE_LOG else USUAL_WINDOWS)
    if settings.windows is None and len(dated) < SMALL_LOG:
        count = _windows_for_enough_customers(graph, length, span)
    return [(graph.now + 1 - back * length, graph.now + 1 - (back - 1) * length) for back in range(count, 0, -1)]


def _windows_for_enough_customers(graph: Graph, length: int, span: int) -> int:
    """Return how many of the latest time windows are needed to collect enough returning buyers to train on.

    `length` is one window's duration and `span` the whole log's, in milliseconds. The result is at least USUAL_WINDOWS.
    Beyond that it is limited by MAX_WINDOWS and by the work, and leaves out the log's first quarter.
    """
    histories, targets = graph.histories, graph.target_events(graph.histories).events
    first_time = histories.events.time[histories.starts[targets.person]]
    window = (graph.now - targets.time) // length  # 0 is the latest
    returning = (window >= 0) & (window < MAX_WINDOWS) & (window < (graph.now - first_time) // length)
    buyers = np.bincount(unique_sorted((targets.person * MAX_WINDOWS + window)[returning]) % MAX_WINDOWS)
    needed = int(np.searchsorted(buyers.cumsum(), 2 * ENOUGH_CUSTOMERS)) + 1
    affordable = USUAL_WINDOWS * SMALL_LOG / len(histories.events)  # as much work as the usual windows of a larger log
    return int(max(min(needed, MAX_WINDOWS, affordable, 0.75 * span / length), USUAL_WINDOWS))


def temporal_queries(past: Graph, graph: Graph, end: int, rng: np.random.Generator) -> list[QuerySet]:
    """Return training queries whose targets are the events of `graph` from the end of `past` until the time `end`.

    Customers' queries have their histories in `past`. Visitors' queries are visits in that window, cut at random.
    """
    future = graph.histories.where((graph.events.time >= past.cut) & (graph.events.time < end))
    targets = {RequestKind.CUSTOMER: past.target_events(future), RequestKind.CUSTOMER_NEW: future}
    queries = _query_set(past.histories.of(future.people), targets, rng)
    for _ in range(MAX_CUTS):
        visitor_kinds = (kind for kind in RequestKind if kind.is_visitor)
        kinds = [kind for kind in visitor_kinds if sum(one.count(kind) for one in queries) < MAX_QUERIES * 2 / 3]
        if not kinds:
            break
        start, rest = _cut_visits(past, future, rng)
        queries += _query_set(start, {kind: rest if kind.new_only else past.target_events(rest) for kind in kinds}, rng)
    return queries


def hidden_pair_queries(
    rest: Graph, graph: Graph, rng: np.random.Generator, held_out: Pairs | None = None, with_own_products: bool = True
) -> list[QuerySet]:
    """Make queries whose targets are the `held_out` pairs, or by default all the pairs of `graph` that `rest` lacks.

    A pair is a customer and a product, and `rest` is the training graph from which they were removed. With
    `held_out`, the products that have no event in `rest` are also the targets of cold-start queries.
    `with_own_products` adds queries for lists that may hold products from the person's own history.
    """
    histories, events = graph.histories, graph.events

    def is_among(pairs: Pairs) -> np.ndarray:
        """Return a mask of the graph's events whose person and product are one of these pairs."""
        person, product = pairs.rows_in(graph.customers, graph.products)
        return is_in(events.person << 32 | events.product, person << 32 | product)

    is_known = is_among(rest.histories.pairs())
    is_target = ~is_known if held_out is None else is_among(held_out)
    is_unsold = np.bincount(events.product[is_known], minlength=len(graph.products)) == 0
    known, targets = histories.where(is_known), histories.where(is_target)
    precedes_purchase = events.kind < events.kind.max()

    kinds = [RequestKind.CUSTOMER_NEW] + [RequestKind.CUSTOMER] * (with_own_products and not precedes_purchase.any())
    queries = _query_set(known, dict.fromkeys(kinds, targets), rng, 2 * MAX_QUERIES)
    if with_own_products and precedes_purchase.any():
        # The views and carts that led to a hidden purchase are fair evidence when own products may be listed.
        with_leads = histories.where(is_known | (precedes_purchase & ~is_unsold[events.product]))
        queries += _query_set(with_leads, {RequestKind.CUSTOMER: graph.target_events(targets)}, rng)
    if held_out is not None:
        cold = _query_set(known, {RequestKind.UNSOLD: histories.where(is_unsold[events.product])}, rng)
        queries += [replace(one, products=Ids(graph.products[is_unsold])) for one in cold]
    return queries


def _cut_visits(past: Graph, future: Histories, rng: np.random.Generator) -> tuple[Histories, Histories]:
    """Cut each visitor's events at a random place, and return the start as a query and the rest as its targets.

    Someone who is not in `past` is one visitor, and so is each visit of a customer who is. An order line before the
    cut is shown as a cart event, as it would have been just before checkout. Its purchase has then not happened yet,
    so that remains a target.
    """
    events = future.events
    is_known = past.customers.rows_of(future.people)[events.person] >= 0
    ids, visitor = np.unique(np.where(is_known, len(future) + visits(events), events.person), return_inverse=True)
    # The lines of one order share a time, so any of them may have come first.
    events = replace(events, person=visitor)[np.lexsort((rng.random(len(events)), events.time, visitor))]
    whole = Histories(Ids(ids), future.products, events)

    def counts_around_first(kind: int) -> tuple[np.ndarray, np.ndarray]:
        """Count each visitor's events before, and simultaneous with, their first of event type `kind` or stronger.

        The types, from weakest to strongest, are VIEW, CART and PURCHASE.
        """
        first = np.full(len(whole), NEVER)
        np.minimum.at(first, events.person[events.kind >= kind], events.time[events.kind >= kind])
        before, at = events.time < first[events.person], events.time == first[events.person]
        return np.bincount(events.person, before, len(whole)), np.bincount(events.person, at, len(whole))

    (browsing, order_lines), (before_cart, carted) = counts_around_first(PURCHASE), counts_around_first(CART)
    # Cut somewhere in the browsing or, where a log has none, part of the way through filling the cart.
    sizes = np.diff(whole.starts)
    latest_cut = np.where(browsing > 0, np.minimum(browsing, sizes - 1), np.minimum(order_lines - 1, MAX_CART))
    cut = np.ceil(rng.random(len(whole)) * latest_cut)
    # A list counts most on the page where someone decides, so half of those who do are cut there.
    cut = np.where((before_cart > 0) & (carted > 0) & (rng.random(len(whole)) < 0.5), before_cart, cut)
    in_start = rank_in_group(events.person) < cut[events.person]
    start = replace(whole, events=replace(events, kind=np.minimum(events.kind, CART))[in_start])
    return start, whole.where(~in_start | (events.kind == PURCHASE))


def _query_set(
    histories: Histories, targets: dict[RequestKind, Histories], rng: np.random.Generator, limit: int = MAX_QUERIES
) -> list[QuerySet]:
    """Sample, for each kind of request, up to `limit` people who have both a history and a target.

    Returns a list of one `QuerySet` that holds them all, or an empty list if there are no such people.
    """
    targets = {kind: _untouched(events, histories) if kind.new_only else events for kind, events in targets.items()}
    lengths = np.diff(histories.starts)
    shuffled = rng.permutation(np.flatnonzero(lengths))
    sampled = [shuffled[np.diff(events.starts)[shuffled] > 0][:limit] for events in targets.values()]
    sampled = [rows[np.cumsum(lengths[rows]) <= MAX_EVENTS] for rows in sampled]
    if not len(people := Ids(histories.people[np.unique(np.concatenate(sampled))])):
        return []
    return [QuerySet(histories.of(people), {kind: events.of(people) for kind, events in targets.items()})]


def _untouched(targets: Histories, histories: Histories) -> Histories:
    """Return the target events of products that are not in the same person's history."""
    events, seen = targets.events, histories.reindex(targets.products).events
    return targets.where(~is_in(events.person << 32 | events.product, seen.person << 32 | seen.product))
