"""Turns parsed lines into records: what one load says of each event, in a form that does not depend on the file.

Lines of one order add up within a file, but count once across files. So that a record need not remember its file, it
carries a hash of its *basket*: all the lines that its file has for that order. Records with equal baskets are parts of
one order, and records with different baskets are competing copies of it. Files that agree give identical records.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from cartgraph.core.vocabulary import PURCHASE, REFUND, UNKNOWN_PRICE, VIEW
from cartgraph.graphstore.writers.event_edges import EDGE, RECORDS, run_starts, with_columns
from cartgraph.loaders.tables.order_status import CANCELLED, FAILED

# The input: the columns of RECORDS up to `product_origin`, and these.
LINES = pa.schema(
    [
        *(field for field in RECORDS if field.name not in ("line", "load")),
        ("has_order", pa.bool_()),  # whether `session` is an order id
        ("status", pa.int8()),  # see `loaders/tables/order_status.py`
        ("cancelled_at", pa.int64()),  # or null
        ("refunded", pa.float64()),  # how much of a purchase's quantity its own row says was refunded
        ("source", pa.int64()),  # the number of the file
    ]
)
# A record's `line` holds three flags, and above them its basket, which is 0 for a line that is alone in its order.
HAS_ORDER, PAYMENT_FAILED, BASKET_SHIFT = 1, 2, 3
OF_ITS_ORDER = 4  # a refund that is known only through its order's purchase, and is taken back with it
BASKETS = 2**28 - 1
# The order of a relationship's records.
RECORD_ORDER = (*EDGE, "time", "session", "origin", "product_origin", "line")
WHOLE = 0.0  # the quantity of a refund or a cart removal that takes back everything


def to_records(lines: pa.Table, load: int) -> pa.Table:
    """Convert parsed event rows (`LINES`) to the sorted, distinct records that the graph stores for them.

    `load` is the number of their load. `lines` must include every row that the load has for each of its customers.
    """
    lines = _with_refunds(lines.cast(LINES))
    kind = lines["kind"].to_numpy()
    has_order = lines["has_order"].to_numpy() & ((kind == PURCHASE) | (kind == REFUND))
    status = lines["status"].to_numpy()
    failed, of_its_order = status == FAILED, has_order & (kind == REFUND) & (status == CANCELLED)
    flags = HAS_ORDER * has_order | PAYMENT_FAILED * failed | OF_ITS_ORDER * of_its_order
    line = flags | _baskets(lines, has_order, failed) << BASKET_SHIFT
    lines = with_columns(lines, line=line, load=np.full(len(lines), load))
    lines = lines.sort_by([(name, "ascending") for name in (*RECORD_ORDER, "source")]).combine_chunks()
    return _distinct(_merge_repeated_lines(lines).select(RECORDS.names))


def sort_records(records: pa.Table) -> pa.Table:
    """Sort records by relationship and then by time, in an order that their loads do not affect."""
    return records.sort_by([(name, "ascending") for name in (*RECORD_ORDER, "quantity", "price")]).combine_chunks()


def fingerprints(records: pa.Table) -> np.ndarray:
    """Return a 64-bit hash of each record's content. It uses the ids as given, so merges do not change it."""
    ids = (given_ids(records, "customer"), given_ids(records, "product"))
    return _hash(*ids, *(records[name] for name in ("kind", "time", "session", "quantity", "price", "line")))


def given_ids(records: pa.Table, kind: str) -> pa.ChunkedArray:
    """Return each record's customer or product id as its load gave it, before aliases and catalogue matching."""
    origin = records["origin" if kind == "customer" else "product_origin"]
    return pc.if_else(pc.equal(origin, ""), records[f"{kind}_id"], origin)


def mean_price(quantity: np.ndarray, price: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the quantity-weighted mean of the known prices in each run of rows that begins at one of `starts`."""
    weight = np.where(price == UNKNOWN_PRICE, 0, np.maximum(quantity, 1e-9))
    paid, priced = np.add.reduceat(weight * price, starts), np.add.reduceat(weight, starts)
    mean = np.divide(paid, priced, out=np.full(len(starts), UNKNOWN_PRICE), where=priced > 0).round(6)
    return np.where(np.diff(starts, append=len(price)) > 1, mean, price[starts])


def _with_refunds(lines: pa.Table) -> pa.Table:
    """Add a refund for each purchase that is cancelled or partly refunded. A cancelled order line is refunded whole."""
    undone = (pc.field("status") == CANCELLED) | (pc.field("refunded") > 0)
    purchases = lines.filter(undone & (pc.field("kind") == PURCHASE))
    everything = pc.if_else(purchases["has_order"], WHOLE, purchases["quantity"])
    refunds = with_columns(
        purchases,
        kind=np.full(len(purchases), REFUND, np.int8),
        time=pc.coalesce(purchases["cancelled_at"], purchases["time"]),
        quantity=pc.if_else(pc.equal(purchases["status"], CANCELLED), everything, purchases["refunded"]),
    )
    return pa.concat_tables([lines, refunds])


def _baskets(lines: pa.Table, has_order: np.ndarray, failed: np.ndarray) -> np.ndarray:
    """Return for each line a hash of its whole order's contents, or 0 for a view or a line that is alone in its order.

    Without an order id, an order is the lines of one session that have the same time.
    """
    baskets = np.zeros(len(lines), np.int64)
    rows = np.flatnonzero(lines["kind"].to_numpy() != VIEW)
    if len(rows) < 2:
        return baskets
    lines, has_order = lines.take(rows), has_order[rows]
    owner = (_codes(lines[name]) for name in ("customer_id", "origin", "session"))
    moment = np.where(has_order, 0, lines["time"].to_numpy())
    order_key = _hash(*owner, lines["source"], lines["kind"], has_order, moment)
    _, order, sizes = np.unique(order_key, return_inverse=True, return_counts=True)
    content = _hash(given_ids(lines, "product"), lines["time"], lines["quantity"], lines["price"], failed[rows])
    sums = np.zeros(len(sizes), np.int64)
    np.add.at(sums, order, content)  # a sum does not depend on the order of the lines
    baskets[rows] = np.where(sizes > 1, sums % BASKETS + 1, 0)[order]
    return baskets


def _merge_repeated_lines(lines: pa.Table) -> pa.Table:
    """Merge the sorted lines that describe one event in one file, summing quantities and averaging prices."""
    first = run_starts(lines, *RECORD_ORDER, "source")
    if first.all():
        return lines
    starts, quantity = np.flatnonzero(first), lines["quantity"].to_numpy()
    price = mean_price(quantity, lines["price"].to_numpy(), starts)
    return with_columns(lines.filter(first), quantity=np.add.reduceat(quantity, starts), price=price)


def _distinct(records: pa.Table) -> pa.Table:
    """Keep one of each set of sorted records that several files give identically."""
    if run_starts(records, *RECORD_ORDER).all():
        return records
    records = sort_records(records)
    return records.filter(run_starts(records, *RECORD_ORDER, "quantity", "price"))


def _codes(texts: pa.ChunkedArray) -> np.ndarray:
    """Dictionary-encode a text column, and return each row's integer code."""
    return texts.combine_chunks().dictionary_encode().indices.to_numpy()


def _hash(*columns: pa.ChunkedArray | np.ndarray) -> np.ndarray:
    """Hash each row of these columns to an int64 that is the same in every process."""
    combined = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        if isinstance(column, pa.ChunkedArray) and column.type == pa.string():
            encoded = column.combine_chunks().dictionary_encode()
            distinct = encoded.dictionary.to_numpy(zero_copy_only=False)
            values = hash_array(distinct, categorize=False)[encoded.indices.to_numpy()]
        else:
            values = hash_array(np.asarray(column))
        combined = hash_array(combined + values + np.uint64(1))
    return combined.view(np.int64)
