"""The endpoint that keeps the catalogue up to date, as from a stock or price webhook."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter
from pydantic import ConfigDict, Field, JsonValue

from cartgraph.core.errors import InputError, LoadRefused
from cartgraph.loaders.report import LoadReport, some_of
from cartgraph.web.routes import CurrentShop, Id, Parameters
from cartgraph.web.routes.administration import MAX_ROWS, Loaded

MAX_COLUMN_SETS = 100

router = APIRouter(tags=["catalogue"])

Texts = str | list[str] | None


class ProductRow(Parameters):
    """A row of a catalogue. A column that is left out keeps its value, and `null` clears it.

    Any other column is read as in a catalogue file, such as `stock`, `sale_price` or one of `keep_columns`.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]

    product_id: Id
    parent_id: Id | None = Field(default=None, description="For a variant. With `name`, post all variants together")
    name: str | None = None
    price: Annotated[float, Field(ge=0, le=1e12)] | None = None
    available: bool | int | str | None = Field(default=None, description="True or false, or the number in stock")
    category: Texts = Field(default=None, description="A path such as `Kitchen > Teapots`, or several")
    brand: str | None = None
    tags: Texts = None
    url: str | None = None
    image: str | None = None


class NewProducts(Parameters):
    """The products to add or update."""

    products: list[ProductRow] = Field(min_length=1, max_length=MAX_ROWS)
    force: bool = Field(default=False, description="Overrule a refusal by the safety checks of `load products`")


@router.post("/products")
def post_products(shop: CurrentShop, body: NewProducts) -> Loaded:
    """Add or update products, as `load products` does. The change holds from the next list on."""
    tables = _tables_by_columns(body.products)
    try:
        report = shop.load_products(*tables, decimal=".", posted=True, force=body.force)
    except LoadRefused as refusal:
        raise LoadRefused(str(refusal).replace("--force", "force: true")) from None
    return Loaded.of(replace(report, notes=[*report.notes, *_unread_columns(tables, report)]))


def _tables_by_columns(rows: Sequence[ProductRow]) -> list[pd.DataFrame]:
    """Group the posted rows into one table for each set of columns that they give.

    In a single table, a column that a row left out would be blank, and the loader would clear it. A product's variants
    stay in one table, where the loader combines them. Repeated rows are merged in order.
    """
    families: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        families[row.parent_id or row.product_id][row.product_id] |= row.model_dump(exclude_unset=True)
    tables: dict[frozenset[str], list[dict[str, Any]]] = defaultdict(list)
    for family in families.values():
        tables[frozenset().union(*family.values())] += family.values()
    if len(tables) > MAX_COLUMN_SETS:
        raise InputError(f"The products have over {MAX_COLUMN_SETS} different sets of columns; send them in parts.")
    return [pd.DataFrame(table, dtype=object) for table in tables.values()]


def _unread_columns(tables: Sequence[pd.DataFrame], report: LoadReport) -> list[str]:
    """Return a note that names the columns which the loader ignored, since one may be misspelt, or else no notes."""
    read = {column for file in report.files for columns in file.mapping.values() for column in columns.split(", ")}
    unread = sorted({column for table in tables for column in table.columns} - read)
    return [f"These columns were not read: {some_of(unread)}."] if unread else []
