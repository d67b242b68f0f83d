"""From a caller's ids, files and options to a `Request`."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

from cartgraph.core.errors import InputError
from cartgraph.core.ids import stored_ids
from cartgraph.core.request import Filters, Request
from cartgraph.graphstore import aliases
from cartgraph.graphstore.lists import list_reader
from cartgraph.shop.identity.resolve import attribute_ids, customer_ids, product_ids
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from cartgraph.core.data.id_index import Pairs

Table: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
OneOrMany: TypeAlias = str | int | Iterable[str | int]

CART = "cart"  # the person of a cart's list


class ListOptions(TypedDict, total=False):
    """What every list takes. docs/lists.md describes them."""

    n: int
    category: OneOrMany | None
    brand: OneOrMany | None
    tag: OneOrMany | None
    min_price: float | None
    max_price: float | None
    only: "Table | OneOrMany | None"
    exclude: "Table | OneOrMany | list[Table] | None"
    per_category: int | None
    live: bool


def build_request(workspace: Workspace, **options: Unpack[ListOptions]) -> Request:
    """A request that is still for nobody."""
    if unknown := sorted(set(options) - set(ListOptions.__annotations__)):
        raise TypeError(f"There is no option {unknown[0]}; a list takes {', '.join(ListOptions.__annotations__)}.")

    def attribute(label: str, typed: OneOrMany | None) -> list[str] | None:
        return attribute_ids(workspace, label, names) if (names := as_list(typed)) else None

    only, only_pairs = _selection(workspace, options.get("only"))
    exclude, excluded_pairs = _selection(workspace, options.get("exclude"))
    filters = Filters(
        category=attribute("Category", options.get("category")),
        brand=attribute("Brand", options.get("brand")),
        tag=attribute("Tag", options.get("tag")),
        min_price=options.get("min_price"),
        max_price=options.get("max_price"),
        only=only,
        exclude=exclude or None,
    )
    return Request(
        n=options.get("n", 10),
        filters=filters,
        only_pairs=only_pairs,
        excluded_pairs=excluded_pairs,
        per_category=options.get("per_category"),
        live=options.get("live", False),
    )


def resolve_recipients(
    workspace: Workspace,
    request: Request,
    customers: "Table | OneOrMany | None" = None,
    everyone: bool = False,
    visitors: "Table | None" = None,
    cart: OneOrMany | None = None,
) -> tuple[Request, dict[str, str]]:
    """The request with its people, and each one's stored id by the form that the caller used."""
    if sum([customers is not None, everyone, visitors is not None, cart is not None]) != 1:
        raise InputError(
            "Say whom the list is for, in one way: customers' ids, --customers, --all, --visitors or --cart."
        )
    if cart is not None:
        from cartgraph.shop.serving.live import cart_history

        history = cart_history(CART, product_ids(workspace, as_list(cart)))
        return replace(request, visitors=history, new_only=True), {CART: CART}
    if visitors is not None:
        from cartgraph.core.data.histories import Histories
        from cartgraph.shop.ingest.input_tables import read_events

        events = read_events(workspace, visitors)
        people = dict(events[["typed_id", "customer_id"]].drop_duplicates().to_numpy())
        return replace(request, visitors=Histories.from_frame(events)), people
    if everyone:
        people = {id: id for id in list_reader.customers(workspace.store)}
    elif _is_table(customers):
        table = _read(workspace, customers, ["customer_id"])
        people = dict(zip(table["typed_customer_id"], table["customer_id"], strict=True))
    else:
        typed = list(map(str, as_list(customers)))
        people = dict(zip(typed, customer_ids(workspace, typed), strict=True))
    return replace(request, customers=list(dict.fromkeys(people.values()))), people


def as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _is_table(given: Any) -> bool:
    """A DataFrame or a path. Text is an id, unless it names a file with an extension."""
    if isinstance(given, str):
        return bool(Path(given).suffix) and os.path.isfile(given)  # noqa: PTH113 (no error for an overlong name)
    return isinstance(given, os.PathLike) or hasattr(given, "columns")


def _read(workspace: Workspace, table: Any, required: list[str]) -> "pd.DataFrame":
    from cartgraph.shop.ingest.input_tables import read_table

    return read_table(workspace, table, required)


def _selection(workspace: Workspace, given: Any) -> "tuple[list[str] | None, Pairs | None]":
    """Products, for everyone; and, from tables that name customers, pairs. Text is a path, unless in a list."""
    if given is None:
        return None, None
    parts = [given] if isinstance(given, str) or _is_table(given) else as_list(given)
    tables = parts if isinstance(given, str) else [one for one in parts if not isinstance(one, str) and _is_table(one)]
    if not tables:
        return aliases.resolve(workspace.store, "product", stored_ids(parts)), None
    if len(tables) < len(parts):
        raise InputError("only and exclude take products' ids, or tables, and not both at once; give one kind.")
    from cartgraph.shop.ingest.input_tables import read_selection

    return read_selection(workspace, tables)
