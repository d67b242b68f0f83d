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


def line_batches(spool: Spool, size: int) -> Iterator[pa.Table]:
    """Yield the parsed event rows in batches of about `size`, with all of a customer's rows in the same batch.

    Product ids are replaced by those that `Spool.rename` set, and `product_origin` keeps an id that was replaced.
    """
    sql = """
        SELECT customer_id, guest, coalesce(new, product_id) AS product_id, kind, time, session, quantity, price,
            origin, if(new IS NULL, '', old) AS product_origin, order_id != '' AS has_order, status,
            cancelled_at, refunded, source
        FROM given LEFT JOIN renamed ON old = product_id ORDER BY customer_id"""
    held: list[pa.Table] = []
    for batch in spool.batches(sql, size):
        # The last customer of a full batch may go on in the next.
        if len(batch) == size and (cut := pc.index(batch["customer_id"], batch["customer_id"][-1]).as_py()):
            yield pa.concat_tables([*held, batch.slice(0, cut)])
            held, batch = [], batch.slice(cut)
        held.append(batch)
    if held:
        yield pa.concat_tables(held)
