"""Re-ranking: puts a category page or search results in one shopper's order, and drops nothing."""

from cartgraph.core.errors import InputError
from cartgraph.core.request import NO_FILTERS
from cartgraph.graphstore.lists.list_reader import ListRow
from cartgraph.lists.rules import Candidate
from cartgraph.shop.serving.assembly import TOP_LIST_SOURCES, fused_order
from cartgraph.shop.serving.catalogue import PoolKey
from cartgraph.shop.serving.jobs import PersonalJob, Shopper
from cartgraph.shop.serving.recommend import ListAnswer
from cartgraph.shop.serving.requests import (
    EventsLike,
    OneOrMany,
    Table,
    Unknown,
    parse_events,
    resolve_products,
    typed_products,
)
from cartgraph.shop.serving.service import ServingService, Snapshot

MAX_PRODUCTS = 1000


async def rerank(
    service: ServingService,
    products: "Table | OneOrMany",
    customer: str | int | None,
    events: "EventsLike | None",
    weight: float,
    follow_aliases: bool,
) -> ListAnswer:
    """Order `products` by a weighted mean of their given rank and the model's. Ids come back as they were given.

    Unavailable, blocked and unknown ids go last, with no details, and say which they are in `source`. A shopper of
    whom the model knows nothing, or who is in the control group, gets the given order.
    """
    snapshot, unknown = await service.snapshot(), Unknown()
    typed = list(dict.fromkeys(await typed_products(snapshot, products)))
    if len(typed) > MAX_PRODUCTS:
        raise InputError(f"{len(typed):,} products are too many to re-rank; give at most {MAX_PRODUCTS:,}.")
    if not 0 <= weight <= 1:
        raise InputError(f"A weight of {weight:g} is out of range; give one from 0 to 1.")
    catalogue, state = snapshot.catalogue, None
    if customer is not None:
        [state] = await snapshot.customers([customer], follow_aliases)
        if not state.exists:
            unknown.add("customers", customer)
    shopper = Shopper(state, await parse_events(snapshot, events, unknown))
    product_of = dict(zip(typed, await resolve_products(snapshot, typed), strict=True))
    pool, blocked = await catalogue.pools.one(PoolKey(NO_FILTERS, False)), (await catalogue.rules()).blocked

    on_sale = {id: product for id, product in product_of.items() if product and product in pool.members}
    scored = await _score_candidates(snapshot, shopper._replace(only=tuple(sorted(set(on_sale.values())))))
    preferred, given = {product: rank for rank, product in enumerate(scored)}, list(on_sale)
    order = [given[at] for at in fused_order(list(on_sale.values()), preferred, weight)]
    details = await catalogue.details.many(on_sale.values())

    items = []
    for rank, id in enumerate([*order, *(id for id in typed if id not in on_sale)], 1):
        product = product_of[id]
        if product in scored:
            items.append(scored[product]._replace(rank=rank, product_id=id))
            continue
        if product is None:
            unknown.add("products", id)
        source = (
            "given" if id in on_sale else "blocked" if product in blocked else "unavailable" if product else "unknown"
        )
        name, price, url, image = (id in on_sale and details[on_sale[id]]) or (None, None, None, None)
        items.append(ListRow(rank, id, name, 0.0, "", source, price, url, image, None, None))
    return ListAnswer(items, False, unknown)


async def _score_candidates(snapshot: Snapshot, shopper: Shopper) -> dict[str, ListRow]:
    """Score the products in `shopper.only` with the model, and return their rows by product id, the best first.

    It is empty for a shopper whom the model does not know, or who is in the control group.
    """
    if not shopper.only or (shopper.customer and shopper.customer.control):
        return {}
    pool = await snapshot.catalogue.pools.one(PoolKey(NO_FILTERS, False))
    # The depth is the same for every request, so that concurrent ones are scored together.
    [ranked] = await snapshot.rankings.rank([(PersonalJob(shopper, MAX_PRODUCTS), pool)])
    personal: list[Candidate] = [row for row in ranked.candidates if row.source not in TOP_LIST_SOURCES]
    [rows] = await snapshot.catalogue.rows([personal])
    return {row.product_id: row for row in rows}
