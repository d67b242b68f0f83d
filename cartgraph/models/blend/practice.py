"""Questions with known answers, cut from the shop's own past, for the ranker to learn from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from cartgraph.core.graph import Graph
from cartgraph.core.histories import Histories
from cartgraph.core.index import Ids, Pairs
from cartgraph.core.vocabulary import CART, DAY, PURCHASE, UNDATED
from cartgraph.models.blend.settings import BlendSettings
from cartgraph.models.cooccurrence import visits
from cartgraph.models.validation import hold_out


class Kind(IntEnum):
    """A kind of request, with a ranker of its own: who asks, and whether their own products may be in the list."""

    CUSTOMER = 0
    CUSTOMER_NEW = 1
    VISITOR = 2
    VISITOR_NEW = 3
    UNSOLD = 4  # only products with no event may be listed

    @property
    def new_only(self) -> bool:
        return self not in (Kind.CUSTOMER, Kind.VISITOR)


MOST_PEOPLE = 3000  # in one question
FEW_CUSTOMERS = 500  # with fewer than this in the windows, products are hidden at random as well
ERASED = 0.08  # the share of products that then play ones that never sold
LONGEST_CART = 6


@dataclass(frozen=True)
class Question:
    kind: Kind
    given: Histories
    answers: Histories  # the same people; a stronger event is a better answer
    among: Ids | None = None  # the only products that may be listed


def folds(graph: Graph, settings: BlendSettings, rng: np.random.Generator) -> Iterator[tuple[Graph, list[Question]]]:
    """Graphs to fit the inputs on, each with questions whose answers it does not hold."""
    dated, customers = graph.events.time[graph.events.time != UNDATED], 0
    length = int(min(settings.window * DAY, np.ptp(dated) / 6)) if len(dated) else 0
    for window in range(settings.windows if length else 0, 0, -1):
        past = graph.before(graph.now + 1 - window * length)
        if len(past.events) and (questions := what_followed(past, graph, past.cut + length, rng)):
            customers += sum(len(one.given) for one in questions if one.kind == Kind.CUSTOMER_NEW)
            yield past, questions
    if customers < FEW_CUSTOMERS:
        hidden = hold_out(graph, int(rng.integers(2**31)), share=0.3, people=0.5, most=3 * MOST_PEOPLE)
        if len(hidden):
            rest, questions = _hiding(graph, hidden, rng)
            # A hidden product is never a repeat, so this would unteach what the windows taught of buying again.
            yield rest, [one for one in questions if one.kind != Kind.CUSTOMER or not length]


def what_followed(past: Graph, graph: Graph, end: int, rng: np.random.Generator) -> list[Question]:
    """Questions on the events of `graph` from the cut of `past` until `end`."""
    future = graph.histories.where((graph.events.time >= past.cut) & (graph.events.time < end))
    questions = list(_customers(past, future, rng))
    # A visit can be stopped at several places, which stretches a small shop's.
    for _ in range(4):
        if sum(len(one.given) for one in questions if one.kind == Kind.VISITOR_NEW) < MOST_PEOPLE / 2:
            questions += _visitors(past, future, rng)
    return questions


def _customers(past: Graph, future: Histories, rng: np.random.Generator) -> Iterator[Question]:
    given = past.histories.of(future.people)
    yield from _asked(Kind.CUSTOMER, given, _strongest(future, past), rng)
    yield from _asked(Kind.CUSTOMER_NEW, given, future, rng)


def _visitors(past: Graph, future: Histories, rng: np.random.Generator) -> Iterator[Question]:
    """A newcomer is one visitor, and so is each visit of a known customer. The start of it is given."""
    events = future.events
    known = past.customers.rows_of(future.people)[events.person] >= 0
    who, visitor = np.unique(np.where(known, len(future) + visits(events), events.person), return_inverse=True)
    # The lines of one order share a time, so any of them may have come first.
    events = replace(events, person=visitor)[np.lexsort((rng.random(len(events)), events.time, visitor))]
    whole = Histories(Ids(who), future.products, events)
    place, sizes = np.arange(len(events)) - whole.starts[events.person], np.diff(whole.starts)
    ordered = np.full(len(whole), np.iinfo(np.int64).max)
    np.minimum.at(ordered, events.person[events.kind == PURCHASE], events.time[events.kind == PURCHASE])
    browsed = np.bincount(events.person, events.time < ordered[events.person], len(whole))
    in_order = np.bincount(events.person, events.time == ordered[events.person], len(whole))
    # Stop somewhere in the browsing or, where a log has none, part of the way through filling the cart.
    most = np.where(browsed > 0, np.minimum(browsed, sizes - 1), np.minimum(in_order - 1, LONGEST_CART))
    shown = place < np.ceil(rng.random(len(whole)) * most)[events.person]
    given = Histories(whole.people, whole.products, replace(events, kind=np.minimum(events.kind, CART))[shown])
    yield from _asked(Kind.VISITOR, given, _strongest(whole, past), rng)
    yield from _asked(Kind.VISITOR_NEW, given, whole, rng)


def _hiding(graph: Graph, hidden: Pairs, rng: np.random.Generator) -> tuple[Graph, list[Question]]:
    """With no dates to cut at, hide some of each customer's products, and every event of a few products."""
    histories, width = graph.histories, len(graph.products)
    erased = graph.catalogue.listed & (rng.random(width) < ERASED)
    unsold = histories.where(erased[graph.events.product])
    rest = graph.hiding(hidden).hiding(unsold.pairs())
    person, product = hidden.rows_in(graph.customers, graph.products)
    held = np.isin(graph.events.person * width + graph.events.product, person * width + product)
    answers = histories.where(held & ~erased[graph.events.product])
    bought = _strongest(answers, graph)
    # The views and carts that led to a hidden purchase are fair evidence when its own products may be listed.
    led = histories.where(~erased[graph.events.product] & ~(held & (graph.events.kind == graph.events.kind.max())))
    never_sold = Ids(graph.products[np.bincount(rest.events.product, minlength=width) == 0])
    return rest, [
        *_asked(Kind.CUSTOMER, led, bought, rng),
        *_asked(Kind.CUSTOMER_NEW, rest.histories, answers, rng, 3 * MOST_PEOPLE),
        *(replace(one, among=never_sold) for one in _asked(Kind.UNSOLD, rest.histories, unsold, rng)),
    ]


def _strongest(histories: Histories, graph: Graph) -> Histories:
    """The purchases, or the strongest kind of event that the shop has."""
    return histories.where(histories.events.kind >= graph.events.kind.max(initial=0))


def _asked(
    kind: Kind, given: Histories, answers: Histories, rng: np.random.Generator, most: int = MOST_PEOPLE
) -> Iterator[Question]:
    """The question, put to those who have both a history and an answer, if any do."""
    if kind.new_only:
        width, seen = len(answers.products), given.over(answers.products).events
        events = answers.events
        answers = answers.where(~np.isin(events.person * width + events.product, seen.person * width + seen.product))
    able = np.flatnonzero((np.diff(given.starts) > 0) & (np.diff(answers.starts) > 0))
    if len(able):
        people = Ids(given.people[np.sort(rng.permutation(able)[:most])])
        yield Question(kind, given.of(people), answers.of(people))
