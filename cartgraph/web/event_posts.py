"""Events that arrive a few at a time. They go through the loader, many posts in one load."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cartgraph.core.errors import InputError
from cartgraph.shop.ingest.pipeline import load_events
from cartgraph.shop.workspace import Workspace

Post = Sequence[Mapping[str, Any]]  # rows in the plain columns

IDENTITY = ["customer_id", "product_id", "event", "time", "session_id", "order_id"]


@dataclass(frozen=True)
class Receipt:
    stored: int  # events that are now in the graph, including any that were there already
    skipped: dict[str, int]  # by reason


def load_posts(workspace: Workspace, posts: Sequence[Post]) -> list[Receipt | InputError]:
    """Each post's receipt, or what is wrong with it. A load costs about the same for one event as for a thousand."""
    frame = pd.DataFrame([{**event, "post": at} for at, post in enumerate(posts) for event in post], dtype=object)
    # In one file equal events add up, so a retry that has caught up with its first try must not be in it.
    first = frame.groupby(IDENTITY, dropna=False)["post"].transform("min")
    try:
        report = load_events(workspace, frame[frame["post"] == first].drop(columns="post"), decimal=".", posted=True)
    except InputError as error:
        if len(posts) == 1:
            return [error]
    else:
        if len(posts) == 1 or not report.skipped:
            return [Receipt(len(post) - report.read + report.stored, report.skipped) for post in posts]
    # To tell whose fault it is. Loading an event again changes nothing.
    return [load_posts(workspace, [post])[0] for post in posts]
