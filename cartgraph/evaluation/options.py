"""The options of a backtest."""

from typing import Annotated, Literal

from pydantic import Field

from cartgraph.core.settings.section import Section

Group = Literal["all", "new", "short", "unsold"]
GROUP_TITLES: dict[Group, str] = {
    "all": "Every held-out purchase",
    "new": "Products new to the customer",
    "short": "Customers with little history",
    "unsold": "Products with no event yet, ranked among themselves",
}
KIND_TITLES = {
    "customers": "Customers: their next purchases",
    "visitors": "Visitors: the rest of a visit",
    "carts": "Carts: the rest of an order",
    "together": "Bought together: the rest of an order",
    "also_viewed": "Also viewed: the next page",
    "similar": "Similar: what else the same person looks at or buys",
}
PRODUCT_PAGES = ("together", "also_viewed", "similar")
VISIT_KINDS = ("visitors", "carts", *PRODUCT_PAGES)


class BacktestOptions(Section):
    """Which metrics and groups of customers a backtest measures, and what its lists leave out."""

    k: tuple[Annotated[int, Field(ge=1, le=1000)], ...] = Field((10,), min_length=1)  # list lengths
    groups: tuple[Group, ...] = Field(tuple(GROUP_TITLES), min_length=1)
    visit_kinds: tuple[str, ...] = ()  # the kinds of list to test besides customers', out of VISIT_KINDS
    visits: int = Field(2000, ge=1)  # the most queries for each of those
    pairs: bool = True  # AUC, accuracy and F1, which cost one more pass of scoring
    customers: int | None = Field(None, ge=1)  # test a random sample of at most this many
    short_history: int = Field(5, ge=0)  # the most products that a customer with little history has touched
    resamples: int = Field(500, ge=0, le=100_000)
    # As in publishing, leave out products that the customer bought, or touched at all. They are then not targets.
    not_bought: bool = False
    new_only: bool = False
