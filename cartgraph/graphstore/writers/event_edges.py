"""Events to the relationships that hold them, as docs/graph.md lays those out. Arrays only: no Neo4j."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.core.ids import VISIT_PREFIX
from cartgraph.core.vocabulary import DUPLICATE, EVENT_TYPES, NEVER, PURCHASE, REFUND_TYPE, UNDATED, UNKNOWN_PRICE

TYPES = (*EVENT_TYPES, REFUND_TYPE)
REFUND = TYPES.index(REFUND_TYPE)
EVENTS = pa.schema(
    [
        ("customer_id", pa.string()),
        ("guest", pa.bool_()),
        ("product_id", pa.string()),
        ("kind", pa.int8()),
        ("time", pa.int64()),
        ("session", pa.string()),
        ("quantity", pa.float64()),
        ("price", pa.float64()),
        ("source", pa.int64()),  # the file, and the product's alias
        ("origin", pa.string()),  # the customer's alias under which it came, or ""
    ]
)
PAIR = ("customer_id", "product_id")
EDGE = (*PAIR, "kind")
PROPERTIES = ("count", "first", "last", "times", "sessions", "quantities", "prices", "undone", "origins")
# Analytics and the shop's own system stamp one order with times up to so far apart.
SAME_ORDER_MS = 10 * 60_000


def resolve_events(events: pa.Table) -> pa.Table:
    """Each event once, in order, with `undone`. Equal events of one source add up; of two, the larger stands."""
    events = events.sort_by(
        [(name, "ascending") for name in (*EDGE, "time", "session", "origin", "source")]
    ).combine_chunks()
    # Two overlapping web logs may cut one visit at different points. The earlier start sorts first, and stands.
    visit = pc.if_else(pc.starts_with(events["session"], VISIT_PREFIX), VISIT_PREFIX, events["session"])
    new_event = _changes(events, *EDGE, "time", "origin") | _changes(pa.table({"visit": visit}), "visit")
    quantity, price = events["quantity"].to_numpy(), events["price"].to_numpy()
    if not new_event.all():
        parts = np.flatnonzero(new_event | _changes(events, "source"))
        weight = np.where(price == UNKNOWN_PRICE, 0, np.maximum(quantity, 1e-9))
        paid, priced = np.add.reduceat(weight * price, parts), np.add.reduceat(weight, parts)
        mean = np.divide(paid, priced, out=np.full(len(parts), UNKNOWN_PRICE), where=priced > 0).round(6)
        price = np.where(np.diff(parts, append=len(events)) > 1, mean, price[parts])
        firsts = np.flatnonzero(new_event[parts])
        quantity = np.maximum.reduceat(np.add.reduceat(quantity, parts), firsts)
        price, events = np.maximum.reduceat(price, firsts), events.filter(new_event)
    events = events.drop_columns(["quantity", "price"])
    events = events.append_column("quantity", pa.array(quantity)).append_column("price", pa.array(price))
    return events.append_column("undone", pa.array(_refunded(events)[0]))


def edges_of(events: pa.Table) -> pa.Table:
    """A row for each relationship, from settled events. A property that is absent is null."""
    starts = np.flatnonzero(_changes(events, *EDGE))
    offsets = np.append(starts, len(events)).astype(np.int32)

    def listed(name: str, usual: object) -> pa.Array:
        values = events[name].combine_chunks()
        telling = np.logical_or.reduceat(pc.not_equal(values, usual).to_numpy(zero_copy_only=False), starts)
        return pa.ListArray.from_arrays(pa.array(offsets), values, mask=pa.array(~telling))

    time = events["time"].to_numpy()
    time = np.where(events["undone"].to_numpy() == DUPLICATE, UNDATED, time)
    first, last = np.minimum.reduceat(np.where(time == UNDATED, NEVER, time), starts), np.maximum.reduceat(time, starts)
    properties = {
        "count": np.add.reduceat(events["undone"].to_numpy() == NEVER, starts, dtype=np.int64),
        "first": pa.array(first, mask=last == UNDATED),
        "last": pa.array(last, mask=last == UNDATED),
        "times": listed("time", NEVER),
        "sessions": listed("session", ""),
        "quantities": listed("quantity", 1.0),
        "prices": listed("price", UNKNOWN_PRICE),
        "undone": listed("undone", NEVER),
        "origins": listed("origin", ""),
    }
    return pa.table({name: events[name].take(starts) for name in (*EDGE, "guest")} | properties)


def by_type(edges: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    for kind in pc.unique(edges["kind"]).to_pylist():
        yield TYPES[kind], edges.filter(pc.equal(edges["kind"], kind))


def starts_of(table: pa.Table, *names: str) -> np.ndarray:
    """Where each run of rows that agree in these columns starts, and then the table's length."""
    return np.append(np.flatnonzero(_changes(table, *names)), len(table))


def _changes(table: pa.Table, *names: str) -> np.ndarray:
    changed = np.arange(len(table)) == 0
    for name in names:
        changed[1:] |= pc.not_equal(table[name][1:], table[name][:-1]).to_numpy()
    return changed


def kept_quantities(events: pa.Table) -> np.ndarray:
    """For settled events: how much of each purchase has not been refunded."""
    return _refunded(events)[1]


def _duplicates(events: pa.Table) -> np.ndarray:
    """Which events another of the customer's ids has too. Their own id's stands, or else the first alias's."""
    found = np.zeros(len(events), bool)
    aliased = np.flatnonzero(pc.not_equal(events["origin"], "").to_numpy())
    if not len(aliased):
        return found
    origin, kind, time, session = (events[name].to_numpy() for name in ("origin", "kind", "time", "session"))
    found = ~(_changes(events, *EDGE, "time", "session"))
    starts = starts_of(events, *EDGE)
    for edge in np.unique(np.searchsorted(starts, aliased[kind[aliased] >= PURCHASE], "right") - 1):
        rows = np.arange(starts[edge], starts[edge + 1])
        order = np.array([text.lstrip("#") for text in session[rows]], object)
        for at in np.argsort(origin[rows], kind="stable"):
            near = (np.abs(time[rows] - time[rows[at]]) <= SAME_ORDER_MS) & ((order == "") | (order[at] == ""))
            same = near | ((order == order[at]) & (order != ""))
            found[rows[at]] |= (same & (origin[rows] < origin[rows[at]]) & ~found[rows]).any()
    return found


def _refunded(events: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """When each purchase was fully refunded, and how much of it is left.

    A refund goes to its own order if the pair has it, or else to earlier purchases, the latest first.
    """
    duplicate, left = _duplicates(events), events["quantity"].to_numpy().copy()
    undone, kind = np.where(duplicate, DUPLICATE, NEVER), events["kind"].to_numpy()
    if not (kind == REFUND).any():
        return undone, left
    time = events["time"].to_numpy()
    session = events["session"].to_numpy()
    starts = starts_of(events, *PAIR)
    # A pair's refunds come last in it.
    for pair in np.flatnonzero(kind[starts[1:] - 1] == REFUND):
        rows = np.arange(starts[pair], starts[pair + 1])
        rows = rows[~duplicate[rows]]
        purchases = rows[kind[rows] == PURCHASE][::-1]
        for refund in rows[kind[rows] == REFUND]:
            own = purchases[session[purchases] == session[refund]] if session[refund] else purchases[:0]
            earlier = purchases if time[refund] == UNDATED else purchases[time[purchases] <= time[refund]]
            candidates = own if len(own) else earlier
            owed = left[refund]
            for purchase in candidates[undone[candidates] == NEVER]:
                taken = min(owed, left[purchase]) if owed else left[purchase]
                left[purchase], owed = left[purchase] - taken, owed - taken
                if left[purchase] < 1e-9:
                    undone[purchase] = max(time[refund], time[purchase])
                if owed < 1e-9:
                    break
    return undone, left
