"""Test queries drawn from held-out visits and orders: for anonymous visitors, for carts and for product pages.

Each query comes from a different visit, so that a bootstrap may treat the queries as independent.
"""

from dataclasses import dataclass, replace

import numpy as np

from cartgraph.core.data.array_ops import rank_in_group
from cartgraph.core.data.histories import Histories
from cartgraph.core.data.id_index import Ids, Pairs
from cartgraph.core.vocabulary import CART, PURCHASE, VIEW
from cartgraph.evaluation import pairs
from cartgraph.evaluation.splits import Split
from cartgraph.lists.pair_features import page_transitions
from cartgraph.models.cooccurrence import visits

MAX_CART_SIZE = 3


@dataclass(frozen=True, eq=False)
class VisitQueries:
    """Test queries, each posed as an anonymous person: the events that the ranker sees, and the products to find.

    For a product page, the one given event names the page's product.
    """

    given: Histories
    targets: Pairs  # its `people` are those of `given`, and each has at least one


def visit_queries(split: Split, kind: str, most: int, seed: int) -> VisitQueries | None:
    """Draw at most `most` queries for one kind of list, or return None if the held-out events give none.

    `kind` is "visitors", "carts", "together", "also_viewed" or "similar".
    """
    rng, test = np.random.default_rng(seed), split.test
    views, purchases = (test.where(test.events.kind == event) for event in (VIEW, PURCHASE))
    if kind == "visitors":
        queries = _first_half_given(_by_visit(views))
    elif kind == "carts":
        orders = _by_visit(purchases)
        queries = _random_half_given(
            replace(orders, events=replace(orders.events, kind=0 * orders.events.kind + CART)), rng
        )
    elif kind == "together":
        queries = _random_half_given(_by_visit(purchases), rng, 1)
    elif kind == "also_viewed":
        queries = _next_view(views, rng) or _random_half_given(_by_visit(views), rng, 1)
    else:
        # Nothing records which products are alternatives. What one person considers or buys is the nearest thing.
        queries = _random_half_given(_first_event_per_product(test), rng, 1)
    return _sample(queries, most, rng) if queries else None


def _first_event_per_product(histories: Histories) -> Histories:
    """Keep each person's first event of each product."""
    events = histories.events
    first = np.unique(events.person * len(histories.products) + events.product, return_index=True)[1]
    return histories.where(np.sort(first))


def _by_visit(histories: Histories) -> Histories:
    """Regroup the events so that each visit is a separate person, with one event for each of its products."""
    visit = visits(histories.events)
    events = replace(histories.events, person=visit)[np.argsort(visit, kind="stable")]
    return _first_event_per_product(
        Histories(Ids(map(str, range(visit.max(initial=-1) + 1))), histories.products, events)
    )


def _first_half_given(histories: Histories) -> VisitQueries | None:
    """Make queries whose input is the earlier half of each person's products, and whose targets are the rest."""
    person = histories.events.person
    return _queries_from_mask(histories, rank_in_group(person) < np.bincount(person)[person] // 2)


def _random_half_given(
    histories: Histories, rng: np.random.Generator, most: int = MAX_CART_SIZE
) -> VisitQueries | None:
    """Make queries whose input is a random half of each person's products, up to `most`.

    The person's other products are the targets.
    """
    person = histories.events.person
    place = np.empty(len(person), np.int64)
    place[np.lexsort((rng.random(len(person)), person))] = rank_in_group(person)
    return _queries_from_mask(histories, place < np.minimum(np.bincount(person)[person] // 2, most))


def _next_view(views: Histories, rng: np.random.Generator) -> VisitQueries | None:
    """Make queries whose input is one random view of a visit, and whose target is the product opened next."""
    transitions = rng.permutation(page_transitions(views), axis=1)  # [2, transitions]
    chosen = np.unique(visits(views.events)[transitions[0]], return_index=True)[1]
    events = views.events[transitions[:, chosen].T.ravel()]  # each query's two views are adjacent
    person, place = np.divmod(np.arange(len(events)), 2)
    both = Histories(Ids(map(str, range(len(chosen)))), views.products, replace(events, person=person))
    return _queries_from_mask(both, place == 0)


def _queries_from_mask(histories: Histories, given: np.ndarray) -> VisitQueries | None:
    """Make queries whose input is the events in the mask `given`, and whose targets are the other events.

    People with no given event are left out. Returns None if no target remains.
    """
    asked = np.bincount(histories.events.person[given], minlength=len(histories)) > 0
    targets = pairs.compact(histories.where(~given & asked[histories.events.person]).pairs())
    return VisitQueries(histories.where(given).of(targets.people), targets) if len(targets) else None


def _sample(queries: VisitQueries, most: int, rng: np.random.Generator) -> VisitQueries:
    """Keep a random sample of at most `most` queries, and give their people ids that match no customer.

    The new ids start with a line break, which is stripped from every real id when it is loaded.
    """
    chosen = rng.permutation(len(queries.given)) < most
    targets = pairs.compact(pairs.take(queries.targets, chosen[queries.targets.person]))
    query_ids = Ids(f"\nquery {number}" for number in range(len(targets.people)))
    return VisitQueries(replace(queries.given.of(targets.people), people=query_ids), replace(targets, people=query_ids))
