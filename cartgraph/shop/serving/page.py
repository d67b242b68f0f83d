"""One call for a whole page: several placements, filled from the same context, with no product twice."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from cartgraph.core.errors import InputError
from cartgraph.core.request import Caps, Request
from cartgraph.core.settings.placements import LIST_KINDS, MAX_PLACEMENT_ROWS, Placement
from cartgraph.core.vocabulary import CART, VIEW
from cartgraph.graphstore.lists.list_reader import ListRow
from cartgraph.lists.rules import Candidate
from cartgraph.shop.serving.assembly import TOP_LIST_SOURCES, ListPlan, Scope, extend
from cartgraph.shop.serving.catalogue import Pool
from cartgraph.shop.serving.jobs import OWN_SOURCES, Event, Job, PersonalJob, Shopper, SourceJob
from cartgraph.shop.serving.recommend import with_published_settings
from cartgraph.shop.serving.requests import (
    EventsLike,
    OneOrMany,
    Unknown,
    as_list,
    known_products,
    parse_events,
    parse_options,
    where_values,
)
from cartgraph.shop.serving.service import Activity, ServingService, Snapshot

if TYPE_CHECKING:
    import pandas as pd

MAX_PLACEMENTS, MAX_OFFSET = 20, 1000
# Every list is first ranked to this depth, whatever its length and offset, so that all its pages agree.
DEPTH = 48
# The mix of the placement `for_you`, unless the settings or the request give other caps.
FOR_YOU_MAX_REPEATS, FOR_YOU_MAX_SIMILAR = 4, 3
PRODUCT_KINDS = ("similar", "together", "also_viewed")
OWN_PRODUCT_KINDS = ("buy_again", "recently_viewed")
BUILT_IN = {kind: Placement(list=kind) for kind in LIST_KINDS}


@dataclass(frozen=True)
class PlacementList:
    """The list shown in one placement, which is a named slot on a page such as "similar"."""

    placement: str
    recommendation_id: str  # sent back with a view, it makes that a click on this placement
    items: list[ListRow]
    fallback_rows: int  # how many of the items fill up a short list


@dataclass(frozen=True)
class Page:
    """The lists of a page, in the order asked for, and the ids in the request that were unknown and so ignored."""

    lists: list[PlacementList]
    unknown: Unknown

    COLUMNS: ClassVar = ("placement", "recommendation_id", *ListRow._fields)

    def rows(self) -> list[tuple[Any, ...]]:
        """Return a row for each item, which starts with its placement and recommendation id."""
        return [(one.placement, one.recommendation_id, *row) for one in self.lists for row in one.items]

    def frame(self) -> "pd.DataFrame":
        """Return `rows` as a DataFrame."""
        import pandas as pd

        return pd.DataFrame(self.rows(), columns=self.COLUMNS)


@dataclass(frozen=True)
class PageContext:
    """The page's shopper, product and cart, with ids as the caller gave them and not yet resolved.

    If `follow_aliases` is False, a `customer` id that is only an alias is treated as unknown.
    """

    customer: str | int | None = None
    events: "EventsLike | None" = None
    product: str | int | None = None
    cart: OneOrMany | None = None
    follow_aliases: bool = True


@dataclass(frozen=True)
class _ResolvedContext:
    """A `PageContext` whose ids have been resolved to the graph's customer and products."""

    shopper: Shopper  # whose events end with the cart and a view of the page's product
    product: str | None
    cart: tuple[str, ...]
    personal: bool  # more is known of the shopper than this page, and they are not in the control group


async def fill_page(
    service: ServingService,
    names: str | Sequence[str],
    context: PageContext,
    offset: int,
    options: Mapping[str, Any],
    record_showing: Callable[[str, bool], str],
) -> Page:
    """Return the lists of the named placements, from row `offset` on, with no product in two of them.

    `options` override each placement's own. `record_showing` takes a placement's name and whether it has any rows, and
    returns the list's recommendation id.
    """
    snapshot, unknown = await service.snapshot(), Unknown()
    placements = _placements(snapshot, as_list(names))
    if not 0 <= offset <= MAX_OFFSET:
        raise InputError(f"A page cannot start at {offset:,}; give an offset from 0 to {MAX_OFFSET:,}.")
    visit = await _resolve_context(snapshot, context, unknown)
    requests = {
        name: await _placement_request(snapshot, name, one, options, unknown) for name, one in placements.items()
    }
    needs_activity = any(_needs_activity(placements[name].list, request) for name, request in requests.items())
    [activity] = await snapshot.activities([visit.shopper]) if needs_activity else [Activity((), (), frozenset())]
    plans = {name: await _plan(snapshot, name, placements[name], requests[name], visit, activity) for name in requests}

    # One batch runs every first job. The shopper's is that of a `for_you` list, if the page has one.
    reordered = [plans[name] for name, one in placements.items() if one.list in (*PRODUCT_KINDS, "cart")]
    jobs: list[tuple[Job, Pool]] = [(plan.job, plan.scope.pool) for plan in plans.values()]
    if visit.personal and reordered:
        jobs.append(_preference_job(visit, list(plans.values()), reordered[0]))
    results = await snapshot.rankings.rank(jobs)
    for plan, ranked in zip(plans.values(), results, strict=False):
        plan.extend(ranked)
    for plan in reordered if visit.personal else ():
        plan.preferences = results[-1].preferences

    chosen = await _allocate_round_robin(
        snapshot, list(plans.values()), [request.n for request in requests.values()], offset
    )
    lists = []
    for (name, placement), rows in zip(
        placements.items(), await snapshot.catalogue.rows(chosen, offset + 1), strict=True
    ):
        lists.append(PlacementList(name, record_showing(name, bool(rows)), rows, count_fallbacks(placement.list, rows)))
    return Page(lists, unknown)


def count_fallbacks(kind: str, rows: Sequence[ListRow]) -> int:
    """Count the rows that a top list supplied to fill up a short list of this `kind`.

    A top list's own rows, such as trending products in the trending list, do not count.
    """
    fallbacks = TOP_LIST_SOURCES.difference(OWN_SOURCES.get(kind, ()))
    return sum(row.source in fallbacks for row in rows)


def _placements(snapshot: Snapshot, names: Sequence[str]) -> dict[str, Placement]:
    """Look up the named placements, in the settings and then among the kinds of list."""
    known = BUILT_IN | snapshot.catalogue.settings.placements
    if not 1 <= len(names) <= MAX_PLACEMENTS:
        raise InputError(f"A page has from 1 to {MAX_PLACEMENTS} placements; choose from {', '.join(known)}.")
    for name in names:
        if name not in known:
            raise InputError(f"There is no placement {name!r}; choose from {', '.join(known)}.")
        if names.count(name) > 1:
            raise InputError(f"The placement {name} is named twice; for more of it, give an offset or a larger n.")
    return {name: known[name] for name in names}


async def _resolve_context(snapshot: Snapshot, context: PageContext, unknown: Unknown) -> _ResolvedContext:
    """Resolve the context's ids to those in the graph, and add the ones that match nothing to `unknown`."""
    customer = None
    if context.customer is not None:
        [customer] = await snapshot.customers([context.customer], context.follow_aliases)
        if not customer.exists:
            unknown.add("customers", context.customer)
            customer = None
    events = await parse_events(snapshot, context.events, unknown)
    product = next(iter(await known_products(snapshot, context.product, unknown)), None)
    cart = await known_products(snapshot, context.cart, unknown)
    on_page = [Event(id, CART) for id in cart] + ([Event(product, VIEW)] if product else [])
    personal = not customer.control if customer else bool(events or (cart and product))
    return _ResolvedContext(Shopper(customer, tuple(dict.fromkeys([*events, *on_page]))), product, cart, personal)


async def _placement_request(
    snapshot: Snapshot, name: str, placement: Placement, options: Mapping[str, Any], unknown: Unknown
) -> Request:
    """Return one placement's request: the caller's options over the placement's own.

    A personal list takes the options that are still unset from the last publish.
    """
    own = {key: getattr(placement, key) for key in placement.model_fields_set - {"list", "fill"}}
    merged = own | {key: value for key, value in options.items() if value is not None}
    if "where" in own and "where" in options:
        merged["where"] = where_values(own["where"]) | where_values(options["where"])
    request = await parse_options(snapshot, merged, unknown)
    if request.n > MAX_PLACEMENT_ROWS:
        raise InputError(f"A placement cannot have {request.n:,} rows; give an n up to {MAX_PLACEMENT_ROWS}.")
    if request.only_pairs is not None or request.excluded_pairs is not None:
        raise InputError("A page is for one shopper; give only and exclude as products' ids.")
    if placement.list in ("for_you", "cart"):
        request = with_published_settings(request, snapshot.catalogue.publication)
    if name == "for_you":
        per_category, repeats, similar, _ = request.caps
        soft = repeats is None and similar is None
        repeats, similar = FOR_YOU_MAX_REPEATS if repeats is None else repeats, similar or FOR_YOU_MAX_SIMILAR
        request = replace(request, caps=Caps(per_category, repeats, similar, soft))
    return request


def _needs_activity(kind: str, request: Request) -> bool:
    """Whether a list depends on which products the shopper has viewed or bought."""
    counts_repeats = kind != "for_you" and request.caps.max_repeats is not None
    return kind in (*OWN_PRODUCT_KINDS, "cart") or request.not_bought or request.new_only or counts_repeats


async def _plan(
    snapshot: Snapshot, name: str, placement: Placement, request: Request, visit: _ResolvedContext, activity: Activity
) -> ListPlan:
    """Return the plan for one placement's list: its first ranking job, its rules and the products to leave out."""
    kind, caps = placement.list, request.caps
    scope = await Scope.of(snapshot.catalogue, name, kind, request.filters, caps)
    on_page = (*visit.cart, visit.product) if visit.product else visit.cart
    had = activity.seen if request.new_only else activity.bought if request.not_bought or kind == "cart" else ()
    job: Job
    anchors: Sequence[str] = visit.cart
    if kind == "cart" and on_page:
        anchors = visit.cart or on_page
        job = PersonalJob(Shopper.with_cart(tuple(anchors)), DEPTH, new_only=True, caps=caps)
    elif kind in ("for_you", "cart"):
        job = PersonalJob(visit.shopper, DEPTH, request.not_bought, request.new_only, caps, with_preferences=True)
    else:
        anchors = on_page[-1:] if kind in PRODUCT_KINDS else ()
        own = {"buy_again": activity.bought, "recently_viewed": activity.viewed}.get(kind, ())
        bought = activity.bought if caps.max_repeats is not None else ()
        job = SourceJob(kind, DEPTH, caps, next(iter(anchors), None), own, bought)
    plan = ListPlan(
        job, scope, snapshot.catalogue.publication.list_length, anchors, {*on_page, *had, *request.left_out}
    )
    if kind in OWN_PRODUCT_KINDS if placement.fill is None else not placement.fill:
        plan.own_sources = OWN_SOURCES.get(kind, ("personal", "control", *OWN_SOURCES["together"]))
    return plan


def _preference_job(visit: _ResolvedContext, plans: Sequence[ListPlan], reordered: ListPlan) -> tuple[Job, Pool]:
    """Return a ranking job, with its candidate pool, that orders products by this shopper's personal scores.

    That order personalises the page's product and cart lists. `reordered` is one of those lists, and supplies the
    pool. If the page already runs such a job, that one is returned, since it costs nothing more.
    """
    for plan in plans:
        if isinstance(plan.job, PersonalJob) and plan.job.with_preferences:
            return plan.job, plan.scope.pool
    return PersonalJob(visit.shopper, DEPTH, with_preferences=True), reordered.scope.pool


async def _allocate_round_robin(
    snapshot: Snapshot, plans: Sequence[ListPlan], lengths: Sequence[int], offset: int
) -> list[list[Candidate]]:
    """Share products out round-robin, and return each list's rows from `offset` on, with no product in two lists.

    The lists take turns, each taking its next n products that no list has yet. The turns are the same whatever the
    offset, so paging neither repeats nor skips.
    """
    lists: list[list[Candidate]] = [[] for _ in plans]
    remaining = [plan.rows() for plan in plans]
    taken: set[str] = set()
    for turn in range(1, max(-(-offset // n) for n in lengths) + 2):
        for at, (plan, rows) in enumerate(zip(plans, lists, strict=True)):
            while len(rows) < min(turn * lengths[at], MAX_OFFSET + MAX_PLACEMENT_ROWS):
                if row := next(remaining[at], None):
                    if row.product not in taken:
                        taken.add(row.product)
                        rows.append(row)
                elif plan.exhausted:
                    break
                else:
                    await extend(snapshot, [plan])
                    remaining[at] = plan.rows()
    return [rows[offset : offset + n] for rows, n in zip(lists, lengths, strict=True)]
