"""Converts between tables of events and the relationships that hold them, as docs/graph.md lays those out.

A *record* is what one load said of an event. Several records may describe one event, as when two exports give an order
different times. A relationship holds its events, which readers use, and its records, from which the events are worked
out again when a load is added or taken back. Usually the two are the same, and are stored once.
"""

import json
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.vocabulary import DUPLICATE, NEVER, STORED_EVENT_TYPES, UNDATED, UNKNOWN_PRICE

RECORDS = pa.schema(
    [
        ("customer_id", pa.string()),
        ("guest", pa.bool_()),
        ("product_id", pa.string()),
        ("kind", pa.int8()),  # a position in STORED_EVENT_TYPES
        ("time", pa.int64()),
        ("session", pa.string()),  # the order id, or else the session id, or ""
        ("quantity", pa.float64()),
        ("price", pa.float64()),
        ("origin", pa.string()),  # the customer id that the load gave, if that is an alias, or ""
        ("product_origin", pa.string()),  # likewise the product id: a SKU, a name or an alias
        ("line", pa.int64()),  # an order line's flags and basket; see `shop/ingest/event_records.py`
        ("load", pa.int64()),  # 0 for a record that was stored before there was a load history
    ]
)
PAIR = ("customer_id", "product_id")
EDGE = (*PAIR, "kind")

# Each list property, with its column and its default. A list that would hold only the default is not stored.
EVENT_LISTS = {
    "times": ("time", NEVER),
    "sessions": ("session", ""),
    "quantities": ("quantity", 1.0),
    "prices": ("price", UNKNOWN_PRICE),
    "origins": ("origin", ""),
}
RECORD_LISTS = {"loads": ("load", 0), "lines": ("line", 0), "product_origins": ("product_origin", "")}
EVENT_PROPERTIES = ("count", "first", "last", "undone", *EVENT_LISTS)
PROPERTIES = (*EVENT_PROPERTIES, *RECORD_LISTS, "records")


def to_edges(events: pa.Table, records: pa.Table) -> pa.Table:
    """Group events into one row for each relationship (customer, product and kind), with null for absent properties.

    `records` are what the loads said, and `events` are those records with duplicates merged and an `undone` column
    added. Both are sorted by relationship.
    """
    bounds = run_bounds(events, *EDGE)
    starts, undone = bounds[:-1], events["undone"].to_numpy()
    record_bounds = bounds if len(records) == len(events) else run_bounds(records, *EDGE)
    time = np.where(undone == DUPLICATE, UNDATED, events["time"].to_numpy())
    first, last = np.minimum.reduceat(np.where(time == UNDATED, NEVER, time), starts), np.maximum.reduceat(time, starts)
    columns = {name: events[name].take(starts) for name in (*EDGE, "guest")}
    columns["count"] = np.add.reduceat(undone == NEVER, starts, dtype=np.int64)
    columns["first"], columns["last"] = (pa.array(end, mask=last == UNDATED) for end in (first, last))
    columns["undone"] = _lists(events["undone"], bounds, NEVER)
    columns |= {name: _lists(events[column], bounds, default) for name, (column, default) in EVENT_LISTS.items()}
    columns |= {
        name: _lists(records[column], record_bounds, default) for name, (column, default) in RECORD_LISTS.items()
    }
    columns["records"] = _records_as_json(records, record_bounds, np.diff(record_bounds) != np.diff(bounds))
    return pa.table(columns)


def to_records(edges: Mapping[str, list[Any]]) -> pa.Table:
    """Expand stored relationships into a `RECORDS` table. `edges` has the columns of `load/stored_events.cypher`."""
    lists = {name: list(edges[name]) for name in (*EVENT_LISTS, *RECORD_LISTS)}
    for at, text in enumerate(edges["records"]):
        if text:
            for name, values in json.loads(text).items():
                lists[name][at] = values
    sizes = np.fromiter(map(len, lists["times"]), np.int64)
    edge_of_row = np.repeat(np.arange(len(sizes)), sizes)
    columns = {name: pa.array(edges[name], pa.string()).take(edge_of_row) for name in PAIR}
    columns["kind"] = pc.index_in(pa.array(edges["types"], pa.string()), pa.array(STORED_EVENT_TYPES)).take(edge_of_row)
    columns["guest"] = pa.array(edges["guests"], pa.bool_()).take(edge_of_row)
    for name, (column, default) in (EVENT_LISTS | RECORD_LISTS).items():
        values = np.full(len(edge_of_row), default, object if default == "" else type(default))
        stored = np.repeat(np.fromiter(map(bool, lists[name]), bool), sizes)
        values[stored] = list(chain.from_iterable(lists[name]))
        columns[column] = pa.array(values, RECORDS.field(column).type)
    return pa.table(columns).select(RECORDS.names).cast(RECORDS)


def by_type(edges: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    """Split a table of relationships by their type."""
    for kind in pc.unique(edges["kind"]).to_pylist():
        yield STORED_EVENT_TYPES[kind], edges.filter(pc.equal(edges["kind"], kind))


def run_starts(table: pa.Table, *names: str) -> np.ndarray:
    """Return a mask of the rows that differ from the row before in any of these columns."""
    changed = np.arange(len(table)) == 0
    for name in names:
        changed[1:] |= pc.not_equal(table[name][1:], table[name][:-1]).to_numpy()
    return changed


def run_bounds(table: pa.Table, *names: str) -> np.ndarray:
    """Return the first row of each run of rows that agree in these columns, followed by the table's length."""
    return np.append(np.flatnonzero(run_starts(table, *names)), len(table))


def with_columns(table: pa.Table, **columns: Any) -> pa.Table:
    """Return the table with these columns replaced or added."""
    return pa.table({name: table[name] for name in table.column_names} | columns)


def _lists(column: pa.ChunkedArray, bounds: np.ndarray, default: object) -> pa.Array:
    """Split a column at the row offsets `bounds` into one list for each relationship.

    A list whose values all equal `default` becomes null, so that it is not stored.
    """
    values = column.combine_chunks()
    needed = np.logical_or.reduceat(pc.not_equal(values, default).to_numpy(zero_copy_only=False), bounds[:-1])
    return pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), values, mask=pa.array(~needed))


def _records_as_json(records: pa.Table, bounds: np.ndarray, merged: np.ndarray) -> pa.Array:
    """For each relationship whose records were `merged` into fewer events, return the records' own lists as JSON."""
    texts = np.full(len(merged), None, object)
    if merged.any():
        lists = {name: _lists(records[column], bounds, default) for name, (column, default) in EVENT_LISTS.items()}
        rows = pa.table(lists).filter(merged).to_pylist()
        texts[merged] = [json.dumps({name: row[name] or [] for name in row}, separators=(",", ":")) for row in rows]
    return pa.array(texts, pa.string())
