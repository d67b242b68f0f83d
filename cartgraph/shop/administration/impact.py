"""The A/B comparison: the sales of customers who got recommendations, against those of the control group."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from cartgraph.core.control_group import control_group
from cartgraph.core.errors import InputError
from cartgraph.core.times import iso, milliseconds
from cartgraph.core.vocabulary import NEVER
from cartgraph.evaluation.impact import FEWEST_BUYERS, TOO_SMALL, Comparison, compare
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.lists import control_marks
from cartgraph.graphstore.shop_state import read_state
from cartgraph.shop.attribution.purchases import kept_purchases
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class Impact:
    """The result of the A/B comparison of customers who got recommendations with the control group."""

    since: str
    holdout: float  # the share of customers in the control group
    customers: dict[str, int]  # by group: lists and control
    buyers: dict[str, int]
    comparisons: list[Comparison]  # conversion, and net revenue per customer
    notes: list[str]


def impact(workspace: Workspace, since: str | date, until: str | date | None = None) -> Impact:
    """Compare conversion and revenue between customers who got recommendations and the control group.

    The period runs from `since` up to `until`, and refunds are subtracted.
    """
    start, end = milliseconds(since, "--since"), NEVER if until is None else milliseconds(until, "--until")
    if end <= start:
        raise InputError("--until is not after --since; swap them, or leave --until out.")
    store = workspace.store
    state = read_state(store)
    if not (share := state.holdout_share):
        raise InputError(
            "There has been no control group to compare with; set holdout under [publish] in cartgraph.toml, "
            "and run `cartgraph publish`."
        )
    everyone, buyers = control_marks.shoppers(store, start, end)
    spent, unpriced = _spending(store, buyers, start, end)
    members = set(control_group(everyone, share))
    # Each of these has shape (customers,).
    control = np.array([id in members for id in everyone], bool)
    bought = np.array([id in spent for id in everyone], bool)
    revenue = np.array([spent.get(id, 0.0) for id in everyone])
    comparisons = compare(control, bought, revenue)

    notes = []
    if comparisons[0].verdict == TOO_SMALL:
        notes.append(f"The sample is too small to tell: each group needs {FEWEST_BUYERS} buyers or more.")
    if start < state.holdout_since:
        notes.append(f"These groups date from {iso(state.holdout_since)}; sales before then dilute any effect.")
    if not state.holdout:
        notes.append("The holdout has been turned off; sales since then dilute any effect, so give --until.")
    if unpriced:
        notes.append(f"{unpriced:,} purchases have no price, on the event or in the catalogue, and count as 0.")
    groups = {"lists": ~control, "control": control}
    sizes = {name: int(rows.sum()) for name, rows in groups.items()}
    buying = {name: int((rows & bought).sum()) for name, rows in groups.items()}
    return Impact(iso(start), share, sizes, buying, comparisons, notes)


def _spending(store: Store, customers: list[str], start: int, end: int) -> tuple[dict[str, float], int]:
    """Return each customer's net revenue in the period, and the number of purchases that have no price."""
    spent: dict[str, float] = {}
    unpriced = 0
    for purchases in kept_purchases(store, customers, start, end):
        spent |= purchases.groupby("customer_id")["revenue"].sum().to_dict()
        unpriced += int(purchases["revenue"].isna().sum())
    return spent, unpriced
