"""Queries that hand the spool's parsed events to the writers.

The view `given` has one row for each parsed line. Its `order_id` is empty where there is none, and its `status` is
one of those in `order_status`.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.vocabulary import PURCHASE
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.tables.event_types import REFUND
from cartgraph.loaders.tables.order_status import PAID


def define_events(spool: Spool) -> None:
    """Define the view `events`: the parsed lines, and a refund for each purchase that failed or was cancelled."""
    spool.run(f"""
        CREATE OR REPLACE VIEW events AS FROM given UNION ALL
        SELECT * REPLACE ({REFUND}::TINYINT AS kind, coalesce(cancelled_at, time) AS time)
        FROM given WHERE status != {PAID} AND kind = {PURCHASE}""")


def event_rows(also: str = "") -> str:
    """The query for the events under their catalogue's ids (see `Spool.rename`)."""
    return f"""
        SELECT customer_id, guest, coalesce(new, product_id) AS product_id, kind, time, session, quantity, price,
            source + (coalesce(apart, 0) << 20) AS source, origin {also}
        FROM events LEFT JOIN renamed ON old = product_id"""


def ordered_events(spool: Spool, size: int) -> Iterator[pa.Table]:
    """The events by customer and product, in batches that never split such a pair."""
    held = None
    for batch in spool.batches(f"{event_rows()} ORDER BY customer_id, 3", size):
        batch = pa.concat_tables([held, batch]) if held else batch
        customer, product = (pc.field(name) == batch[name][-1] for name in ("customer_id", "product_id"))
        held = batch.filter(customer & product)
        if len(held) < len(batch):
            yield batch.slice(0, len(batch) - len(held))
    if held:
        yield held
