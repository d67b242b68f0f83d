"""Lists for customers, visitors and carts: stored where the published edges can answer, and live otherwise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Unpack

from cartgraph.core.request import Request
from cartgraph.core.runtime.progress import log, progress_lines
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.lists import list_reader
from cartgraph.graphstore.lists.list_reader import ListRow
from cartgraph.shop.ingest.product_urls import linked
from cartgraph.shop.serving.mailing import wide_columns, wide_rows
from cartgraph.shop.serving.requests import ListOptions, OneOrMany, Table, build_request, resolve_recipients
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("customer_id", *ListRow._fields)
CUSTOMERS_A_PAGE = 8192


def recommend(
    workspace: Workspace,
    customers: "Table | OneOrMany | None" = None,
    *,
    everyone: bool = False,
    visitors: "Table | None" = None,
    cart: OneOrMany | None = None,
    not_bought: bool = False,
    new_only: bool = False,
    wide: bool = False,
    **options: Unpack[ListOptions],
) -> "pd.DataFrame":
    """A list for each person, with a reason and a source on every row.

    Name them in one way: `customers` (an id, ids, or a file or DataFrame with `customer_id`), `everyone`, `visitors`
    (a file or DataFrame of their events) or `cart` (products' ids). `not_bought` leaves out what a person has bought,
    and `new_only` also what they viewed or carted. The other options are `n`, `category`, `brand`, `tag`, `min_price`,
    `max_price`, `only`, `exclude`, `per_category` and `live`. `wide` gives a row a person, for a mailing tool.
    """
    import pandas as pd

    request = replace(build_request(workspace, **options), not_bought=not_bought, new_only=new_only)
    columns, rows = table(workspace, *resolve_recipients(workspace, request, customers, everyone, visitors, cart), wide)
    return pd.DataFrame(rows, columns=columns)


def table(
    workspace: Workspace, request: Request, people: dict[str, str], wide: bool
) -> tuple[Sequence[str], Iterator[Sequence[Any]]]:
    """The answer's columns and rows."""
    if wide:
        return wide_columns(request.n), wide_rows(_echoed(workspace, request, people), request.n)
    return COLUMNS, _echoed(workspace, request, people)


def _echoed(workspace: Workspace, request: Request, people: dict[str, str]) -> Iterator[tuple[Any, ...]]:
    """The answer as rows of `COLUMNS`, with people named and ordered as the caller gave them.

    Customers are answered a page at a time, so that `--all` streams. A mistake is raised before any row is given.
    """
    named = list(people.items())
    size = CUSTOMERS_A_PAGE if request.visitors is None else max(len(named), 1)
    advance = progress_lines("Listing customers", len(named))  # a bar would be drawn over the rows

    def page(first: int) -> list[tuple[Any, ...]]:
        some = named[first : first + size]
        lists = answer(workspace, replace(request, customers=list(dict.fromkeys(id for _, id in some))))
        if empty := [typed for typed, id in some if not lists.get(id)]:
            log.warning("No product qualifies for %s%s.", empty[0], f" and {len(empty) - 1:,} more" * (len(empty) > 1))
        if len(named) > size:
            advance(len(some))
        return [(typed, *row) for typed, id in some for row in lists.get(id, ())]

    return chain(page(0), chain.from_iterable(map(page, range(size, len(named), size))))


def answer(workspace: Workspace, request: Request) -> dict[str, list[ListRow]]:
    """Each person's rows, by their stored id. Someone for whom no product qualifies may be missing."""
    lists: dict[str, list[ListRow]] = {}
    if stored := request.plain and request.n <= list_reader.published(workspace.store).publication.list_length:
        lists = _stored(workspace.store, request)
        request = replace(request, customers=[id for id in request.customers if id not in lists])
    if request.customers or not stored:
        # Imported late, because a stored list needs neither torch nor pandas.
        from cartgraph.shop.serving.live import live_lists

        lists |= live_lists(workspace, request)
    return {id: linked(workspace, rows) for id, rows in lists.items()}


def _stored(store: Store, request: Request) -> dict[str, list[ListRow]]:
    """The lists that the model could not better: not those of customers who have none yet, nor any that ran short."""
    lists = {
        id: rows for id, rows, unlisted in list_reader.stored_lists(store, request.customers, request.n) if not unlisted
    }
    if all(len(rows) == request.n for rows in lists.values()):
        return lists
    possible = list_reader.in_stock(store, request.n)
    return {id: rows for id, rows in lists.items() if len(rows) >= possible}
