"""Lists about a product: its alternatives, and what is bought with it."""

from collections.abc import Mapping, Sequence
from typing import Any

from cartgraph.core.errors import InputError
from cartgraph.core.request import Request
from cartgraph.core.runtime.progress import log
from cartgraph.graphstore.lists.list_reader import ListRow
from cartgraph.shop.serving.assembly import ListPlan, Scope, first_rows
from cartgraph.shop.serving.batching import in_thread, run_blocking
from cartgraph.shop.serving.catalogue import StoredListKey
from cartgraph.shop.serving.jobs import SourceJob
from cartgraph.shop.serving.published_lists import ListOwner
from cartgraph.shop.serving.recommend import ListAnswer
from cartgraph.shop.serving.requests import (
    OneOrMany,
    Table,
    Unknown,
    is_table,
    parse_options,
    resolve_products,
    typed_products,
    unknown_id_error,
)
from cartgraph.shop.serving.service import ServingService, Snapshot


async def related_lists(
    service: ServingService, kind: str, products: "Table | OneOrMany", options: Mapping[str, Any], strict: bool
) -> dict[str, ListAnswer]:
    """Return each product's "similar" or "together" list, as `kind` says, keyed by its id as the caller gave it.

    An unknown product is an error if `strict`. Otherwise it gets an empty list, whose `unknown` names it.
    """
    snapshot = await service.snapshot()
    request = await parse_options(snapshot, options)
    if request.only_pairs is not None or request.excluded_pairs is not None:
        raise InputError("A product's list is for no one customer; give --only and --exclude no customer_id column.")
    typed = await typed_products(snapshot, products)
    anchors = await resolve_products(snapshot, typed)
    if strict and None in anchors:
        raise await unknown_id_error(snapshot, "Product", typed[anchors.index(None)], snapshot.catalogue.state.products)
    known = list(dict.fromkeys(filter(None, anchors)))
    stored: dict[str, list[ListRow]] = {}
    if request.plain:
        keys = [StoredListKey(ListOwner(kind, anchor), request.n) for anchor in known]
        found = await snapshot.catalogue.stored_lists.many(keys)
        stored = {anchor: rows for anchor, key in zip(known, keys, strict=True) if (rows := found[key]) is not None}
    others = [anchor for anchor in known if anchor not in stored]
    lists = stored | await _live_lists(snapshot, kind, others, request) if others else stored

    answers = {}
    for id, anchor in zip(typed, anchors, strict=True):
        answers[id] = ListAnswer(lists[anchor] if anchor else [], anchor in stored, Unknown())
        if anchor is None:
            answers[id].unknown.add("products", id)
    return answers


async def _live_lists(
    snapshot: Snapshot, kind: str, anchors: Sequence[str], request: Request
) -> dict[str, list[ListRow]]:
    """Return each anchor product's rows, ranked from the product index, with the rules applied.

    The index holds more links than are published as edges.
    """
    scope = await Scope.of(snapshot.catalogue, kind, kind, request.filters, request.caps)
    index = await in_thread(getattr, snapshot.rankings.published, "index")
    depth = max(request.n, index.length)
    plans = [
        ListPlan(
            SourceJob(kind, depth, request.caps, anchor),
            scope,
            depth,
            anchors=[anchor],
            left_out={anchor, *request.left_out},
        )
        for anchor in anchors
    ]
    return dict(zip(anchors, await snapshot.catalogue.rows(await first_rows(snapshot, plans, request.n)), strict=True))


def related_table(
    service: ServingService, kind: str, products: "Table | OneOrMany", options: Mapping[str, Any]
) -> tuple[Sequence[str], list[Sequence[Any]]]:
    """Return the columns and rows for one product. For a collection or a table of them, rows start with `anchor_id`."""
    if isinstance(products, str | int) and not is_table(products):
        [answer] = run_blocking(related_lists(service, kind, [products], options, strict=True)).values()
        return ListRow._fields, list(answer.items)
    answers = run_blocking(related_lists(service, kind, products, options, strict=False))
    if unknown := [id for id, answer in answers.items() if answer.unknown["products"]]:
        log.warning("There is no product %r%s.", unknown[0], f", nor {len(unknown) - 1:,} more" * (len(unknown) > 1))
    return ("anchor_id", *ListRow._fields), [(id, *row) for id, answer in answers.items() for row in answer.items]
