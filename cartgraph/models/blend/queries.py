"""Questions with known answers, cut from the shop's own past, for the ranker to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from cartgraph.core.data.array_ops import is_in, rank_in_group
from cartgraph.core.data.graph import Graph
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids
from cartgraph.core.vocabulary import CART, DAY, NEVER, PURCHASE, UNDATED
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.cooccurrence import visits
from cartgraph.models.validation import hold_out


class RequestKind(IntEnum):
    """A kind of request, with a ranker of its own: who asks, and whether their own products may be in the list."""

    CUSTOMER = 0
    CUSTOMER_NEW = 1
    VISITOR = 2
    VISITOR_NEW = 3
    UNSOLD = 4  # only products with no event may be listed

    @property
    def new_only(self) -> bool:
        return self not in (RequestKind.CUSTOMER, RequestKind.VISITOR)


MOST_PEOPLE, MOST_EVENTS = 3000, 1_000_000  # of one kind in one question
LARGE_LOG = 1_000_000  # events, from which one window teaches enough
FEW_CUSTOMERS = 500  # with fewer than this in the windows, products are hidden at random as well
ERASED = 0.08  # the share of products that then play ones that never sold
LONGEST_CART = 6
STOPS = 4  # a visit is stopped at up to so many places, which stretches a small shop's


@dataclass(frozen=True)
class QuerySet:
    """One set of histories, which the inputs score once for all the kinds of request that it teaches."""

    given: Histories
    targets: dict[RequestKind, Histories]  # the same people, of whom some have no answer of a kind
    among: Ids | None = None  # the only products that may be listed

    def people(self, kind: RequestKind) -> int:
        return int(np.count_nonzero(np.diff(self.targets[kind].starts))) if kind in self.targets else 0


def folds(graph: Graph, settings: BlendSettings, rng: np.random.Generator) -> Iterator[tuple[Graph, list[QuerySet]]]:
    """Graphs to fit the inputs on, each with questions whose answers it does not hold. Windows come in order."""
    dated, customers = graph.events.time[graph.events.time != UNDATED], 0
    length = int(min(settings.window * DAY, np.ptp(dated) / 6)) if len(dated) else 0
    windows = 1 if len(dated) > LARGE_LOG and "windows" not in settings.model_fields_set else settings.windows
    for window in range(windows if length else 0, 0, -1):
        past = graph.before(graph.now + 1 - window * length)
        if len(past.events) and (questions := what_followed(past, graph, past.cut + length, rng)):
            customers += sum(one.people(RequestKind.CUSTOMER_NEW) for one in questions)
            yield past, questions
    if customers < FEW_CUSTOMERS:
        hidden = hold_out(graph, int(rng.integers(2**31)), share=0.3, people=0.5, most=3 * MOST_PEOPLE)
        if len(hidden):
            erased = graph.catalogue.listed & (rng.random(len(graph.products)) < ERASED)
            unsold = graph.histories.where(erased[graph.events.product])
            rest = graph.hiding(hidden).hiding(unsold.pairs())
            # A hidden product is never a repeat, so it would unteach what the windows taught of buying again.
            yield rest, what_was_hidden(rest, graph, rng, repeats=not length)


def what_followed(past: Graph, graph: Graph, end: int, rng: np.random.Generator) -> list[QuerySet]:
    """Questions on the events of `graph` from the cut of `past` until `end`."""
    future = graph.histories.where((graph.events.time >= past.cut) & (graph.events.time < end))
    targets = {RequestKind.CUSTOMER: past.target_events(future), RequestKind.CUSTOMER_NEW: future}
    questions = list(_asked(past.histories.of(future.people), targets, rng))
    for _ in range(STOPS):
        kinds = (RequestKind.VISITOR, RequestKind.VISITOR_NEW)
        if not (short := [kind for kind in kinds if sum(one.people(kind) for one in questions) < MOST_PEOPLE * 2 / 3]):
            break
        given, whole = _visits_begun(past, future, rng)
        questions += _asked(given, {kind: whole if kind.new_only else past.target_events(whole) for kind in short}, rng)
    return questions


def what_was_hidden(rest: Graph, graph: Graph, rng: np.random.Generator, repeats: bool = True) -> list[QuerySet]:
    """Questions on the pairs of `graph` that `rest` lacks. A product that lost all its events plays an unsold one."""
    histories, width = graph.histories, len(graph.products)
    person, product = rest.histories.pairs().rows_in(graph.customers, graph.products)
    held = ~is_in(graph.events.person * width + graph.events.product, person * width + product)
    unsold = np.bincount(product, minlength=width) == 0
    of_sold = ~unsold[graph.events.product]
    targets, given = histories.where(held & of_sold), histories.where(~held)
    asked, weaker = {RequestKind.CUSTOMER_NEW: targets}, graph.events.kind < graph.events.kind.max()
    if repeats and not weaker.any():
        asked[RequestKind.CUSTOMER] = targets
    questions = [*_asked(given, asked, rng, 2 * MOST_PEOPLE)]
    if repeats and weaker.any():
        # The views and carts that led to a hidden purchase are fair evidence when its own products may be listed.
        questions += _asked(
            histories.where(of_sold & (weaker | ~held)), {RequestKind.CUSTOMER: graph.target_events(targets)}, rng
        )
    cold = _asked(given, {RequestKind.UNSOLD: histories.where(~of_sold)}, rng)
    return questions + [replace(one, among=Ids(graph.products[unsold])) for one in cold]


def _visits_begun(past: Graph, future: Histories, rng: np.random.Generator) -> tuple[Histories, Histories]:
    """The start of each visitor's events, and the whole. A newcomer is one visitor, and so is a customer's visit."""
    events = future.events
    known = past.customers.rows_of(future.people)[events.person] >= 0
    who, visitor = np.unique(np.where(known, len(future) + visits(events), events.person), return_inverse=True)
    # The lines of one order share a time, so any of them may have come first.
    events = replace(events, person=visitor)[np.lexsort((rng.random(len(events)), events.time, visitor))]
    whole = Histories(Ids(who), future.products, events)

    def around_first(kind: int) -> tuple[np.ndarray, np.ndarray]:
        """How many of each visitor's events come before their first one of at least this kind, and how many with it."""
        first = np.full(len(whole), NEVER)
        np.minimum.at(first, events.person[events.kind >= kind], events.time[events.kind >= kind])
        before, at = events.time < first[events.person], events.time == first[events.person]
        return np.bincount(events.person, before, len(whole)), np.bincount(events.person, at, len(whole))

    (browsed, in_order), (undecided, decides) = around_first(PURCHASE), around_first(CART)
    # Stop somewhere in the browsing or, where a log has none, part of the way through filling the cart.
    most = np.where(browsed > 0, np.minimum(browsed, np.diff(whole.starts) - 1), np.minimum(in_order - 1, LONGEST_CART))
    stop = np.ceil(rng.random(len(whole)) * most)
    # The page on which someone makes up their mind is where a list counts most, so half stop there.
    stop = np.where((undecided > 0) & (decides > 0) & (rng.random(len(whole)) < 0.5), undecided, stop)
    begun = replace(events, kind=np.minimum(events.kind, CART))[rank_in_group(events.person) < stop[events.person]]
    return Histories(whole.people, whole.products, begun), whole


def _asked(
    given: Histories, targets: dict[RequestKind, Histories], rng: np.random.Generator, most: int = MOST_PEOPLE
) -> Iterator[QuerySet]:
    """The question, put for each kind to `most` of those who have both a history and an answer, if any do."""
    targets = {kind: _untouched(theirs, given) if kind.new_only else theirs for kind, theirs in targets.items()}
    order = rng.permutation(np.flatnonzero(np.diff(given.starts)))
    able = [order[np.diff(theirs.starts)[order] > 0][:most] for theirs in targets.values()]
    able = [rows[np.cumsum(np.diff(given.starts)[rows]) <= MOST_EVENTS] for rows in able]
    if len(people := Ids(given.people[np.unique(np.concatenate(able))])):
        yield QuerySet(given.of(people), {kind: theirs.of(people) for kind, theirs in targets.items()})


def _untouched(targets: Histories, given: Histories) -> Histories:
    width, events, seen = len(targets.products), targets.events, given.reindex(targets.products).events
    return targets.where(~is_in(events.person * width + events.product, seen.person * width + seen.product))
