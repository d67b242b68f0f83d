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


class BacktestOptions(Section):
    """Which metrics and groups of customers a backtest measures, and what its lists leave out."""

    k: tuple[Annotated[int, Field(ge=1, le=1000)], ...] = Field((10,), min_length=1)  # list lengths
    groups: tuple[Group, ...] = Field(tuple(GROUP_TITLES), min_length=1)
    pairs: bool = True  # AUC, accuracy and F1, which cost one more pass of scoring
    customers: int | None = Field(None, ge=1)  # test a random sample of at most this many
    short_history: int = Field(5, ge=0)  # the most products that a customer with little history has touched
    resamples: int = Field(500, ge=0, le=100_000)
    # As in publishing: what lists leave out. Such a product is not a target either.
    not_bought: bool = False
    new_only: bool = False
