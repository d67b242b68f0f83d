"""The `[placements.NAME]` and `[reasons]` settings. docs/lists.md describes them."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from cartgraph.core.reason_templates import DEFAULT_TEMPLATES, PRODUCT
from cartgraph.core.settings.section import Section

ListKind = Literal[
    "for_you",
    "similar",
    "together",
    "also_viewed",
    "cart",
    "buy_again",
    "recently_viewed",
    "trending",
    "best_sellers",
]
LIST_KINDS: tuple[ListKind, ...] = get_args(ListKind)
MAX_PLACEMENT_ROWS = 200

Names = str | tuple[str, ...]


class Placement(Section):
    """A named slot for recommendations on the shop's pages: the kind of list that it shows, and its options."""

    list: ListKind
    n: int = Field(default=10, ge=1, le=MAX_PLACEMENT_ROWS)
    # Whether a short list is filled with popular products. By default it is, unless it lists a shopper's own products.
    fill: bool | None = None
    max_repeats: int | None = Field(default=None, ge=0)
    max_similar: int | None = Field(default=None, ge=1)
    per_category: int | None = Field(default=None, ge=1)
    not_bought: bool = False
    new_only: bool = False
    category: Names | None = None
    brand: Names | None = None
    tag: Names | None = None
    where: dict[str, Names] | None = None
    min_price: float | None = Field(default=None, allow_inf_nan=False)
    max_price: float | None = Field(default=None, allow_inf_nan=False)

    @model_validator(mode="after")
    def _prices_in_order(self) -> Self:
        """Refuse a `min_price` above `max_price`."""
        if self.min_price is not None and self.max_price is not None and self.min_price > self.max_price:
            raise ValueError("min_price is above max_price")
        return self


def _check_placement_names(tables: object) -> object:
    """Check the placements' names. A table that is named after a kind of list need not say `list`."""
    if not isinstance(tables, dict):
        return tables
    for name in tables:
        if not re.fullmatch(r"[\w-]{1,60}", name):
            raise ValueError(f"{name!r} cannot name a placement; use up to 60 letters, digits, _ and -")
    return {
        name: {"list": name} | table if name in LIST_KINDS and isinstance(table, dict) else table
        for name, table in tables.items()
    }


def _check_templates(templates: dict[str, str]) -> dict[str, str]:
    """Return the `[reasons]` templates. Raises ValueError for an unknown reason code or placeholder."""
    for code, template in templates.items():
        if code not in DEFAULT_TEMPLATES:
            raise ValueError(f"there is no reason {code}; the codes are {', '.join(DEFAULT_TEMPLATES)}")
        if unknown := set(re.findall(r"\{\w*\}", template)) - {PRODUCT}:
            raise ValueError(f"{code} has {min(unknown)}, but only {PRODUCT} can be filled in")
    return templates


Placements = Annotated[dict[str, Placement], BeforeValidator(_check_placement_names)]
ReasonTemplates = Annotated[dict[str, str], AfterValidator(_check_templates)]
