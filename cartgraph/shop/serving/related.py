"""Lists about a product: its alternatives, and what is bought with it."""

from typing import TYPE_CHECKING, Unpack

from cartgraph.core.errors import InputError
from cartgraph.core.request import Request
from cartgraph.cypher import query
from cartgraph.graphstore.lists.list_reader import ListRow
from cartgraph.shop.identity.resolve import product_ids
from cartgraph.shop.ingest.product_urls import linked
from cartgraph.shop.serving.requests import ListOptions, build_request
from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

# For each list, the query that reads it when stored, and the sources that make it live.
LISTS = {
    "similar": ("similar", ("similar", "viewed_with")),
    "together": ("bought_together", ("bought_with", "viewed_with", "similar")),
}


def similar(workspace: Workspace, product: str | int, **options: Unpack[ListOptions]) -> "pd.DataFrame":
    """Alternatives to a product. It takes `recommend`'s `n` and filters."""
    return _frame(related(workspace, "similar", product, build_request(workspace, **options)))


def together(workspace: Workspace, product: str | int, **options: Unpack[ListOptions]) -> "pd.DataFrame":
    """What is bought with a product. It takes `recommend`'s `n` and filters."""
    return _frame(related(workspace, "together", product, build_request(workspace, **options)))


def related(workspace: Workspace, kind: str, product: str | int, request: Request) -> list[ListRow]:
    """The rows of one of `LISTS`: the published edges if they are enough, or else live."""
    if request.only_pairs is not None or request.excluded_pairs is not None:
        raise InputError("A product's list is for no one customer; give --only and --exclude no customer_id column.")
    [id], (stored, sources) = product_ids(workspace, [product]), LISTS[kind]
    if request.plain:
        records = workspace.store.read(query(stored), product=id, n=request.n)
        if len(records) == request.n:
            return linked(workspace, list(map(ListRow._make, records)))
    from cartgraph.shop.serving.live import live_product_list

    return linked(workspace, live_product_list(workspace, id, sources, request))


def _frame(rows: list[ListRow]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=ListRow._fields)
