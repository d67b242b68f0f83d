"""Lists for customers, visitors and carts: stored where the published edges can answer, and live otherwise."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from cartgraph.core.progress import log
from cartgraph.core.request import Request
from cartgraph.graphstore import serving
from cartgraph.graphstore.serving import Row
from cartgraph.graphstore.store import Store
from cartgraph.shop.asking import ListOptions, Several, Table, addressed, request_for
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("customer_id", *Row._fields)


def recommend(
    workspace: Workspace,
    customers: "Table | Several | None" = None,
    *,
    everyone: bool = False,
    visitors: "Table | None" = None,
    cart: Several | None = None,
    not_bought: bool = False,
    new_only: bool = False,
    **options: Unpack[ListOptions],
) -> "pd.DataFrame":
    """A list for each person, with a reason and a source on every row.

    Name them in one way: `customers` (an id, ids, or a file or DataFrame with `customer_id`), `everyone`, `visitors`
    (a file or DataFrame of their events) or `cart` (products' ids). `not_bought` leaves out what a person has bought,
    and `new_only` also what they viewed or carted. The other options are `n`, `category`, `brand`, `tag`, `min_price`,
    `max_price`, `only`, `exclude`, `per_category` and `live`.
    """
    import pandas as pd

    request = replace(request_for(workspace, **options), not_bought=not_bought, new_only=new_only)
    rows = echoed(workspace, *addressed(workspace, request, customers, everyone, visitors, cart))
    return pd.DataFrame(rows, columns=COLUMNS)


def echoed(workspace: Workspace, request: Request, people: dict[str, str]) -> list[tuple[Any, ...]]:
    """The answer as rows of `COLUMNS`, with people named and ordered as the caller gave them."""
    lists = answer(workspace, request)
    if empty := sum(not lists.get(id) for id in people.values()):
        log.warning("No product qualifies for %s of %s asked for.", f"{empty:,}", f"the {len(people):,}")
    return [(typed, *row) for typed, id in people.items() for row in lists.get(id, ())]


def answer(workspace: Workspace, request: Request) -> dict[str, list[Row]]:
    """Each person's rows, by their stored id. Someone for whom no product qualifies may be missing."""
    lists: dict[str, list[Row]] = {}
    if request.plain and request.n <= serving.published(workspace.store)[0].list_length:
        lists = _stored(workspace.store, request)
        request = replace(request, customers=[id for id in request.customers if id not in lists])
        if not request.customers:
            return lists
    # Imported late, because a stored list needs neither torch nor pandas.
    from cartgraph.shop.live import live_lists

    return lists | live_lists(workspace, request)


def _stored(store: Store, request: Request) -> dict[str, list[Row]]:
    """The lists that the model could not better: not those of customers who have none yet, nor any that ran short."""
    lists = {
        id: rows for id, rows, unlisted in serving.stored_lists(store, request.customers, request.n) if not unlisted
    }
    if all(len(rows) == request.n for rows in lists.values()):
        return lists
    possible = serving.in_stock(store, request.n)
    return {id: rows for id, rows in lists.items() if len(rows) >= possible}
