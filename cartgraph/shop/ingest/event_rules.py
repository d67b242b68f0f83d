"""The rules about events: which records describe the same event, and which events a refund or a removal undoes.

The result depends only on the set of records, so neither the order of loads nor a repeated load changes it.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.ids import VISIT_PREFIX
from cartgraph.core.vocabulary import CART, CART_REMOVAL, DAY, DUPLICATE, NEVER, PURCHASE, REFUND, UNDATED
from cartgraph.graphstore.writers.event_edges import EDGE, PAIR, run_bounds, run_starts, to_edges, with_columns
from cartgraph.shop.ingest.event_records import (
    BASKET_SHIFT,
    HAS_ORDER,
    PAYMENT_FAILED,
    WHOLE,
    mean_price,
    sort_records,
)

# Analytics and the shop's own system stamp one order with times up to this far apart.
SAME_ORDER_MS = 10 * 60_000
TOLERANCE = 1e-9  # of a quantity


class Record(NamedTuple):
    """The fields of one event record (what one load said of an event) that decide whether it duplicates another.

    `row` is its index in the table, `kind` is the type of event, and `load` is its load's number. `line` packs flags,
    such as HAS_ORDER, with a hash of its order's contents.
    """

    row: int
    kind: int
    time: int
    line: int
    load: int


def resolve_events(records: pa.Table) -> pa.Table:
    """Deduplicate records into events, sorted by relationship and time, and apply refunds and cart removals.

    The result has two more columns: `undone`, as docs/graph.md describes it, and `kept`, the quantity that is left.
    """
    return _resolve_sorted(sort_records(records))


def edges_of(sorted_records: pa.Table) -> pa.Table:
    """Resolve sorted event records into events, and return a table with a row for each relationship to store.

    A relationship holds the events of one customer, product and type, and the records that they came from.
    """
    return to_edges(_resolve_sorted(sorted_records), sorted_records)


def _resolve_sorted(records: pa.Table) -> pa.Table:
    """Do the work of `resolve_events` for records that are already sorted."""
    events = _merge_duplicates(records)
    failed = events["line"].to_numpy() & PAYMENT_FAILED > 0
    undone = np.where(_never_counted(events, failed), DUPLICATE, NEVER)
    kept = events["quantity"].to_numpy().copy()
    for kind, reversal in ((PURCHASE, REFUND), (CART, CART_REMOVAL)):
        _apply_reversals(events, kind, reversal, undone, kept)
    return with_columns(events, undone=undone, kept=kept)


def _merge_duplicates(records: pa.Table) -> pa.Table:
    """Return the records with each event's duplicates merged into its earliest dated record.

    Quantities from one basket, which is one file's version of an order, add up. Between baskets the larger quantity
    wins, and a paid line overrides a failed one.
    """
    groups = [
        group for candidates in _duplicate_candidates(records) for group in _same_events(candidates) if len(group) > 1
    ]
    if not groups:
        return records
    members = np.array([record.row for group in groups for record in group])
    event = np.repeat(np.arange(len(groups)), list(map(len, groups)))  # (members,)
    quantity, price, line = (records[name].to_numpy().copy() for name in ("quantity", "price", "line"))
    # An account of an event is its records from one basket with one status. A record with no basket is its own.
    account = np.where(line[members] >> BASKET_SHIFT, line[members], -1 - members)
    order = np.lexsort((account, event))
    members, event, account = members[order], event[order], account[order]
    accounts = np.flatnonzero((np.diff(event, prepend=-1) != 0) | (np.diff(account, prepend=0) != 0))
    first_account = np.flatnonzero(np.diff(event[accounts], prepend=-1))  # (groups,)
    first_member = accounts[first_account]  # (groups,)

    kept = np.array([next((one for one in group if one.time != UNDATED), group[0]).row for group in groups])
    any_whole = np.logical_or.reduceat(quantity[members] == WHOLE, first_member)
    all_failed = np.bitwise_and.reduceat(line[members] & PAYMENT_FAILED, first_member)
    price[kept] = np.maximum.reduceat(mean_price(quantity[members], price[members], accounts), first_account)
    largest = np.maximum.reduceat(np.add.reduceat(quantity[members], accounts), first_account)
    quantity[kept] = np.where(any_whole, WHOLE, largest)
    line[kept] = line[kept] & ~PAYMENT_FAILED | all_failed
    keep = np.ones(len(records), bool)
    keep[members], keep[kept] = False, True
    return with_columns(records, quantity=quantity, price=price, line=line).filter(keep)


def _duplicate_candidates(records: pa.Table) -> Iterator[list[Record]]:
    """Yield the sets of records that may hold duplicates: those of one relationship, customer id and session."""
    first_of_edge = run_starts(records, *EDGE)
    if first_of_edge.all():
        return
    # Two overlapping web logs may cut one visit at different points. The earlier start sorts first, and is kept.
    session = pc.if_else(pc.starts_with(records["session"], VISIT_PREFIX), VISIT_PREFIX, records["session"])
    columns = {"edge": first_of_edge.cumsum(), "origin": records["origin"], "session": session}
    same_moment = ~run_starts(with_columns(records, session=session), *EDGE, "time", "session")
    may_repeat = same_moment | np.append(same_moment[1:], False)
    has_order = records["line"].to_numpy() & HAS_ORDER > 0
    if has_order.any():
        key = columns["edge"] << 32 | session.combine_chunks().dictionary_encode().indices.to_numpy()
        shared = pd.Index(key).duplicated(keep=False)
        may_repeat |= np.isin(key, key[shared & has_order])
    fields = {"row": np.arange(len(records))} | {name: records[name] for name in Record._fields[1:]}
    found = defaultdict(list)
    for row in zip(*pa.table(columns | fields).filter(may_repeat).to_pydict().values(), strict=True):
        found[row[:3]].append(Record(*row[3:]))
    yield from found.values()


def _same_events(records: list[Record]) -> list[list[Record]]:
    """Group records of one session or order, which are in order of time, by the event that they describe.

    An event is normally identified by its time. Records with an order id are one order line whatever their times,
    and so is a record from before the load history, whose order id was stored as a session. A line can be refunded in
    several parts, so its refunds are one only while they are less than a day apart.
    """
    order_times = {record.time for record in records if record.line & HAS_ORDER}
    by_time, lines = defaultdict(list), list[list[Record]]()
    for record in records:
        if record.time not in order_times and (record.load or not order_times):
            by_time[record.time].append(record)
        elif lines and (record.kind == PURCHASE or _same_day(lines[-1][-1].time, record.time)):
            lines[-1].append(record)
        else:
            lines.append([record])
    return [*by_time.values(), *lines]


def _same_day(earlier: int, later: int) -> bool:
    """Return whether two times are less than 24 hours apart, or the earlier is undated."""
    return earlier == UNDATED or later - earlier < DAY


def _never_counted(events: pa.Table, failed: np.ndarray) -> np.ndarray:
    """Return a mask of the events to ignore: `failed` payments, and duplicates under another id of one customer.

    Of such duplicates, the one under the customer's own id counts, or else the first alias's. A purchase or refund is
    the same under two ids if it has the same order id, or if either has none and they are close in time.
    """
    aliased = np.flatnonzero(pc.not_equal(events["origin"], "").to_numpy())
    if not len(aliased):
        return failed
    origin, kind, time, session = (events[name].to_numpy() for name in ("origin", "kind", "time", "session"))
    is_order = (kind == PURCHASE) | (kind == REFUND)
    found = failed | (~is_order & ~run_starts(events, *EDGE, "time", "session"))
    bounds = run_bounds(events, *EDGE)
    for edge in np.unique(np.searchsorted(bounds, aliased[is_order[aliased]], "right") - 1):
        rows = np.arange(bounds[edge], bounds[edge + 1])
        order = np.array([text.lstrip("#") for text in session[rows]], object)
        for at in np.argsort(origin[rows], kind="stable"):
            near = (np.abs(time[rows] - time[rows[at]]) <= SAME_ORDER_MS) & ((order == "") | (order[at] == ""))
            same = near | ((order == order[at]) & (order != ""))
            found[rows[at]] |= (same & (origin[rows] < origin[rows[at]]) & ~found[rows]).any()
    return found


def _apply_reversals(events: pa.Table, kind: int, reversal: int, undone: np.ndarray, kept: np.ndarray) -> None:
    """Subtract refunds from purchases, or removals from carts, by updating `undone` and `kept` in place.

    `kind` is the type of event to subtract from, and `reversal` is the type that undoes it. For each event, `kept` is
    the quantity left and `undone` is the time when none was left.

    A refund goes to its own order if the customer and product have it, and otherwise to earlier purchases, the latest
    first. A refund with no quantity is of one whole purchase, and a removal with none is of the whole cart line.
    """
    kinds = events["kind"].to_numpy()
    if not (kinds == reversal).any():
        return
    time, session = events["time"].to_numpy(), events["session"].to_numpy()
    failed = events["line"].to_numpy() & PAYMENT_FAILED
    bounds = run_bounds(events, *PAIR)
    for pair in np.unique(np.searchsorted(bounds, np.flatnonzero(kinds == reversal), "right") - 1):
        rows = np.arange(bounds[pair], bounds[pair + 1])
        targets = rows[kinds[rows] == kind][::-1]
        for row in rows[(kinds[rows] == reversal) & (undone[rows] == NEVER)]:
            candidates = targets[session[targets] == session[row]] if kind == PURCHASE and session[row] else ()
            if not any(undone[one] != DUPLICATE or failed[one] for one in candidates):
                candidates = targets if time[row] == UNDATED else targets[time[targets] <= time[row]]
            owed = np.inf if kept[row] == WHOLE and kind == CART else kept[row]
            for target in (one for one in candidates if undone[one] == NEVER):
                taken = min(owed, kept[target]) if owed else kept[target]
                kept[target], owed = kept[target] - taken, owed - taken
                if kept[target] < TOLERANCE:
                    undone[target] = max(time[row], time[target])
                if owed < TOLERANCE:
                    break
