"""Reads customers' purchases with their revenue, net of refunds, for the sales reports."""

from collections.abc import Iterator, Sequence

import pandas as pd

from cartgraph.core.runtime.progress import progress
from cartgraph.core.vocabulary import NEVER, PURCHASE, UNKNOWN_PRICE
from cartgraph.graphstore.connection.store import Store, pages
from cartgraph.graphstore.lists import list_reader
from cartgraph.graphstore.writers.events import read_records
from cartgraph.shop.ingest.event_rules import resolve_events


def kept_purchases(store: Store, customers: Sequence[str], start: int, end: int) -> Iterator[pd.DataFrame]:
    """Yield the purchases from `start` up to `end` that were not fully refunded, in one or more pages of customers.

    A row has the event's columns and `revenue`: the quantity kept, times the event's price or else the catalogue's.
    It is NaN when neither has one.
    """
    with progress("Reading purchases", len(customers)) as advance:
        for page in list(pages(customers, 2000)) or [[]]:
            rows = resolve_events(read_records(store, list(page))).to_pandas()
            rows = rows[(rows["kind"] == PURCHASE) & (rows["undone"] == NEVER) & rows["time"].between(start, end - 1)]
            details = list_reader.details(store, rows["product_id"].unique().tolist())
            catalogue_price = rows["product_id"].map({id: facts[1] for id, facts in details.items()}).astype(float)
            price = rows["price"].where(rows["price"] != UNKNOWN_PRICE, catalogue_price)
            yield rows.assign(revenue=price * rows["kept"])
            advance(len(page))
