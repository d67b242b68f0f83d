"""Lists for customers, visitors and carts: stored where the published edges can answer, and live otherwise."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from cartgraph.core.errors import InputError
from cartgraph.core.ids import GUEST_PREFIX
from cartgraph.core.request import Caps, Request
from cartgraph.core.runtime.progress import log, progress_lines
from cartgraph.core.vocabulary import CART
from cartgraph.graphstore.lists import list_reader
from cartgraph.graphstore.lists.list_reader import ListRow, Publication
from cartgraph.shop.identity.resolve import product_ids
from cartgraph.shop.serving.assembly import ListPlan, Scope, first_rows
from cartgraph.shop.serving.batching import run_blocking
from cartgraph.shop.serving.catalogue import StoredListKey
from cartgraph.shop.serving.jobs import Event, PersonalJob, Shopper
from cartgraph.shop.serving.mailing import wide_columns, wide_rows
from cartgraph.shop.serving.published_lists import ListOwner
from cartgraph.shop.serving.requests import (
    EventsLike,
    OneOrMany,
    Table,
    Unknown,
    as_list,
    is_table,
    known_products,
    parse_events,
    parse_options,
)
from cartgraph.shop.serving.service import NOBODY, ServingService, Snapshot

if TYPE_CHECKING:
    from cartgraph.core.data.id_index import Pairs

COLUMNS = ("customer_id", *ListRow._fields)
CUSTOMERS_PER_PAGE = 8192


@dataclass(frozen=True)
class ListAnswer:
    """One list's rows, with the ids in the request that were unknown and so ignored."""

    items: list[ListRow]
    stored: bool  # it was read from the published edges, and not scored
    unknown: Unknown


async def one_list(
    service: ServingService,
    customer: str | int | None,
    events: "EventsLike | None",
    cart: OneOrMany | None,
    follow_aliases: bool,
    options: Mapping[str, Any],
) -> ListAnswer:
    """Make the list of one customer, one visitor's events or one cart.

    Unless `options` say whether it is `live`, a customer is scored only if their stored list is out of date.
    """
    if [customer is None, events is None, cart is None].count(False) != 1:
        raise InputError("Say whom the list is for, in one way: a customer, events or a cart.")
    snapshot, unknown = await service.snapshot(), Unknown()
    request = await parse_options(snapshot, options, None if cart is None else unknown)
    if cart is not None:
        shopper = Shopper.with_cart(await known_products(snapshot, cart, unknown))
    elif events is not None:
        shopper = Shopper(events=await parse_events(snapshot, events, unknown))
    else:
        [state] = await snapshot.customers([customer], follow_aliases)
        if not state.exists:
            unknown.add("customers", customer)
            state = NOBODY  # so that all unknown customers share one cached list
        shopper = Shopper(state)
        if request.plain and snapshot.is_unchanged(state) and ("live" in options or not snapshot.restocked):
            key = StoredListKey(ListOwner("for_you", state.id), request.n)
            if (published := await snapshot.catalogue.stored_lists.one(key)) is not None:
                return ListAnswer(published, True, unknown)
        request = request if "live" in options else replace(request, live=True)
    [(rows, stored)] = await personal_lists(snapshot, [shopper], request, "for_you" if cart is None else "cart")
    return ListAnswer(rows, stored, unknown)


async def personal_lists(
    snapshot: Snapshot, shoppers: Sequence[Shopper], request: Request, kind: str = "for_you"
) -> list[tuple[list[ListRow], bool]]:
    """Return each shopper's rows, and whether they came from a published list instead of live scoring.

    `kind` is "for_you" or "cart", and selects the merchandising rules for a live list. A cart list also leaves out the
    products that the shopper has events with.
    """
    catalogue = snapshot.catalogue
    stored: dict[Shopper, list[ListRow] | None] = {}
    if request.plain and request.n <= catalogue.publication.list_length:
        keys = {
            shopper: StoredListKey(ListOwner("for_you", shopper.customer.id), request.n, shopper.customer)
            for shopper in shoppers
            if shopper.customer and _has_stored_answer(shopper.customer)
        }
        found = await catalogue.stored_lists.many(keys.values())
        stored = {shopper: found[key] for shopper, key in keys.items()}
    others = [shopper for shopper in shoppers if stored.get(shopper) is None]
    live = iter(await _live_lists(snapshot, others, request, kind) if others else ())
    return [(next(live), False) if (rows := stored.get(shopper)) is None else (rows, True) for shopper in shoppers]


def _has_stored_answer(customer: list_reader.CustomerState) -> bool:
    """Return whether for_you.cypher can answer for this customer as well as the model could.

    It cannot for a known customer who has no stored list yet.
    """
    return (
        not customer.exists or customer.version is not None or customer.control or customer.id.startswith(GUEST_PREFIX)
    )


def with_published_settings(request: Request, publication: Publication) -> Request:
    """Fill in the options that the request leaves open from those of the last publish."""
    published = (publication.per_category, publication.max_repeats, publication.max_similar)
    if not publication.not_bought and not publication.new_only and published == (None, None, None):
        return request
    limits = [usual if given is None else given for given, usual in zip(request.caps, published, strict=False)]
    return replace(
        request,
        not_bought=request.not_bought or publication.not_bought,
        new_only=request.new_only or publication.new_only,
        caps=Caps(limits[0], limits[1], limits[2]),
    )


async def _live_lists(
    snapshot: Snapshot, shoppers: Sequence[Shopper], request: Request, kind: str
) -> list[list[ListRow]]:
    """Return each shopper's rows, ranked by the model from their current events, with the rules applied."""
    catalogue = snapshot.catalogue
    request = with_published_settings(request, catalogue.publication)
    scope = await Scope.of(catalogue, kind, kind, request.filters, request.caps)
    # Ranking as deep as a publish did gives the stored order, and lets requests of several lengths share a result.
    depth, new_only = max(request.n, catalogue.publication.list_length), request.new_only or kind == "cart"
    plans = [
        ListPlan(
            PersonalJob(shopper, depth, request.not_bought, new_only, request.caps),
            scope,
            depth,
            left_out=request.left_out,
        )
        for shopper in shoppers
    ]
    if scope.rules.pins or scope.rules.pairs:
        # The ranking leaves out what a shopper must not get. Pinned and paired products must be held to the same.
        activities = await snapshot.activities(shoppers if new_only or request.not_bought else ())
        for at, (plan, shopper) in enumerate(zip(plans, shoppers, strict=True)):
            had = () if not activities else activities[at].seen if new_only else activities[at].bought
            plan.left_out = {*had, *shopper.excluded, *request.left_out}
            plan.only = None if shopper.only is None else set(shopper.only)
            plan.anchors = {event.product for event in shopper.events if event.kind == CART}
    return await catalogue.rows(await first_rows(snapshot, plans, request.n))


def recommendation_table(
    service: ServingService,
    customers: "Table | OneOrMany | None",
    everyone: bool,
    visitors: "Table | None",
    cart: OneOrMany | None,
    wide: bool,
    options: Mapping[str, Any],
) -> tuple[Sequence[str], Iterator[Sequence[Any]]]:
    """Return the columns and rows of many people's lists. People are named and ordered as the caller gave them.

    Customers are answered a page at a time, so that the rows stream. A mistake is raised before any row is given.
    """
    if [customers is not None, everyone, visitors is not None, cart is not None].count(True) != 1:
        raise InputError(
            "Say whom the list is for, in one way: customers' ids, --customers, --all, --visitors or --cart."
        )
    snapshot = run_blocking(service.snapshot())
    request = run_blocking(parse_options(snapshot, options))
    columns = wide_columns(request.n) if wide else COLUMNS
    people: Mapping[str, Shopper | str]
    if cart is not None:
        people = {"cart": Shopper.with_cart(tuple(product_ids(snapshot.workspace, as_list(cart))))}
    else:
        people = _read_visitors(snapshot, visitors) if visitors is not None else _customers(snapshot, customers)
    rows = _paged_rows(service, list(people.items()), request, "for_you" if cart is None else "cart")
    return columns, wide_rows(rows, request.n) if wide else rows


def _paged_rows(
    service: ServingService, people: Sequence[tuple[str, Shopper | str]], request: Request, kind: str
) -> Iterator[tuple[Any, ...]]:
    """Return an iterator of rows of `COLUMNS`, computed a page of people at a time.

    Each of `people` is the id that the caller gave, paired with a `Shopper` or a customer's id. The first page is
    computed at once, so that errors are raised before any row is returned.
    """
    only, excluded = _by_person(request.only_pairs), _by_person(request.excluded_pairs)
    advance = progress_lines("Listing customers", len(people))  # a bar would be drawn over the rows

    def with_own_filters(shopper: Shopper) -> Shopper:
        """Return the shopper with the `only` and `exclude` products that the request gives for them alone."""
        name = shopper.customer.id if shopper.customer else shopper.name or "cart"
        own = None if request.only_pairs is None else only.get(name, ())
        return shopper._replace(only=own, excluded=excluded.get(name, ()))

    async def page(first: int) -> list[tuple[Any, ...]]:
        """Return the rows of the page of people that starts at index `first`."""
        snapshot, some = await service.snapshot(), people[first : first + CUSTOMERS_PER_PAGE]
        states = iter(await snapshot.customers([one for _, one in some if isinstance(one, str)]))
        shoppers = [with_own_filters(Shopper(next(states)) if isinstance(one, str) else one) for _, one in some]
        lists = await personal_lists(snapshot, shoppers, request, kind)
        if empty := [typed for (typed, _), (rows, _) in zip(some, lists, strict=True) if not rows]:
            log.warning("No product qualifies for %s%s.", empty[0], f" and {len(empty) - 1:,} more" * (len(empty) > 1))
        if len(people) > CUSTOMERS_PER_PAGE:
            advance(len(some))
        return [(typed, *row) for (typed, _), (rows, _) in zip(some, lists, strict=True) for row in rows]

    later = (run_blocking(page(first)) for first in range(CUSTOMERS_PER_PAGE, len(people), CUSTOMERS_PER_PAGE))
    return chain(run_blocking(page(0)), chain.from_iterable(later))


def _by_person(pairs: "Pairs | None") -> dict[str, tuple[str, ...]]:
    """Group pairs into each person's products, by the person's id."""
    found = defaultdict(list)
    if pairs is not None:
        for person, product in zip(pairs.people[pairs.person], pairs.products[pairs.product], strict=True):
            found[person].append(product)
    return {person: tuple(products) for person, products in found.items()}


def _customers(snapshot: Snapshot, given: "Table | OneOrMany | None") -> dict[str, str]:
    """Return a map from each id as the caller gave it to the id to look up.

    If `given` is None, it has every customer.
    """
    if given is None:
        return {id: id for id in list_reader.customers(snapshot.catalogue.store)}
    if not is_table(given):
        return {id: id for id in map(str, as_list(given))}
    from cartgraph.shop.ingest.input_tables import read_table

    table = read_table(snapshot.workspace, given, ["customer_id"])
    return dict(zip(table["typed_customer_id"], table["customer_id"], strict=True))


def _read_visitors(snapshot: Snapshot, table: Table) -> dict[str, Shopper]:
    """Read a table of events, and return its people by the ids that it gave them."""
    from cartgraph.core.data.histories import Histories
    from cartgraph.shop.ingest.input_tables import read_events

    frame = read_events(snapshot.workspace, table)
    histories = Histories.from_frame(frame)
    stored, starts = histories.events, histories.starts.tolist()
    columns = (
        histories.products[stored.product],
        stored.kind,
        stored.time,
        stored.session,
        stored.quantity,
        stored.price,
    )
    events = list(map(Event, *(column.tolist() for column in columns)))
    shoppers = {
        name: Shopper(events=tuple(events[starts[at] : starts[at + 1]]), name=name)
        for at, name in enumerate(histories.people)
    }
    return {typed: shoppers[id] for typed, id in frame[["typed_id", "customer_id"]].drop_duplicates().to_numpy()}
