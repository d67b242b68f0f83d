"""The wide format that mailing tools import: one row for each customer, with their products side by side."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any

from cartgraph.core.errors import InputError
from cartgraph.graphstore.lists.list_reader import ListRow

FIELDS = ("id", "name", "price", "url", "image", "reason", "source")
MAX_PRODUCTS = 100


def wide_columns(n: int) -> list[str]:
    """Return the columns for lists of `n` products."""
    if n > MAX_PRODUCTS:
        raise InputError(f"--wide takes at most {MAX_PRODUCTS} products a row; give a smaller -n.")
    return ["customer_id", *(f"product_{place}_{field}" for place in range(1, n + 1) for field in FIELDS)]


def wide_rows(rows: Iterable[tuple[Any, ...]], n: int) -> Iterator[list[Any]]:
    """Pivot rows of a customer and a `ListRow` to one row a customer. A short list leaves its last columns empty."""
    for customer, theirs in groupby(rows, key=lambda row: row[0]):
        cells = list(chain.from_iterable(_cells(ListRow(*row[1:])) for row in theirs))
        yield [customer, *cells, *[None] * (n * len(FIELDS) - len(cells))]


def _cells(row: ListRow) -> tuple[Any, ...]:
    """Return one product's cells, in the order of `FIELDS`."""
    # A template prints the cell as it is, and a price of 2.5 would look wrong.
    price = None if row.price is None else f"{row.price:.2f}".removesuffix(".00")
    return row.product_id, row.name or row.product_id, price, row.url, row.image, row.reason, row.source
