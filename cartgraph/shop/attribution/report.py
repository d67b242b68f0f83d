"""Clicks and sales by placement, with last-click attribution.

Credit is worked out when the report is asked for, from the events as they stand. So events that arrive late or twice,
logins and refunds all count correctly, in whatever order they came.
"""

from datetime import date

import pandas as pd

from cartgraph.core.errors import InputError
from cartgraph.core.times import milliseconds
from cartgraph.core.vocabulary import DAY, NEVER
from cartgraph.graphstore import attribution
from cartgraph.graphstore.attribution import Click
from cartgraph.shop.attribution.purchases import kept_purchases
from cartgraph.shop.identity.resolve import known_products
from cartgraph.shop.workspace import Workspace

ATTRIBUTION_WINDOW = 7 * DAY


def placement_report(workspace: Workspace, since: str | date | None, until: str | date | None) -> pd.DataFrame:
    """Return the showings, clicks, orders and revenue of each placement active in the period, highest revenue first."""
    start = 0 if since is None else milliseconds(since, "--since")
    end = NEVER if until is None else milliseconds(until, "--until")
    if end <= start:
        raise InputError("--until is not after --since; swap them, or leave --until out.")
    store, sales = workspace.store, _credited_purchases(workspace, start, end)
    counts = {
        "shown": attribution.count_showings(store, start, end),
        "clicks": attribution.count_clicks(store, start, end),
        "orders": sales.drop_duplicates(["placement", "customer_id", "order"]).groupby("placement").size(),
    }
    report = pd.DataFrame({**counts, "revenue": sales.groupby("placement")["revenue"].sum()}, dtype=float).fillna(0)
    report = report.astype(dict.fromkeys(counts, int)).round(2).rename_axis("placement").reset_index()
    return report.sort_values(["revenue", "clicks", "placement"], ascending=[False, False, True], ignore_index=True)


def _credited_purchases(workspace: Workspace, start: int, end: int) -> pd.DataFrame:
    """Return the period's purchases that followed a click, each with that click's `placement` and an `order` key."""
    found = attribution.clicks_before_purchases(workspace.store, start - ATTRIBUTION_WINDOW, end, ATTRIBUTION_WINDOW)
    # A click may name a variant or an alias of the product that was bought.
    products = known_products(workspace, list({click.product for click in found}))
    clicks = [click._replace(product=products.get(click.product, click.product)) for click in found]
    purchases = pd.concat(kept_purchases(workspace.store, sorted({click.customer for click in clicks}), start, end))
    # Lines with no order id are one order when they have the same time.
    purchases["order"] = purchases["session"].where(purchases["session"] != "", purchases["time"].astype(str))
    return last_click_attribution(purchases, clicks)


def last_click_attribution(purchases: pd.DataFrame, clicks: list[Click]) -> pd.DataFrame:
    """Keep the purchases that follow a click on their product by their customer, and add the last one's `placement`."""
    keys = {"customer_id": str, "product_id": str, "time": "int64"}
    clicked = pd.DataFrame(clicks, columns=[*keys, "placement"]).astype(keys).sort_values(["time", "placement"])
    joined = pd.merge_asof(
        purchases.astype(keys).sort_values("time"),
        clicked,
        on="time",
        by=["customer_id", "product_id"],
        tolerance=ATTRIBUTION_WINDOW,
    )
    return joined.dropna(subset="placement")
