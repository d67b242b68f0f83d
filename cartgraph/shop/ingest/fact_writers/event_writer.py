"""Adds event records to the graph, removes them, and moves them between customers and between products.

Each change reads the records of the relationships concerned, alters that table, resolves it into events again, and
writes the difference in one transaction under the event lock.

A record that is stored already is not written again. Its fingerprint goes into the new load's list of repeats instead,
so that the record can pass to that load if the one that first gave it is taken back.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from neo4j import ManagedTransaction

from cartgraph.core.ids import GUEST_PREFIX
from cartgraph.core.runtime.progress import progress, spinner
from cartgraph.core.vocabulary import PURCHASE, REFUND, UNDATED
from cartgraph.graphstore import load_history
from cartgraph.graphstore.connection.store import Store, pages
from cartgraph.graphstore.load_history import Load
from cartgraph.graphstore.writers import events, load_markers, nodes
from cartgraph.graphstore.writers.event_edges import PAIR, RECORDS, run_bounds, with_columns
from cartgraph.graphstore.writers.events import EdgeChanges, Selection
from cartgraph.shop.ingest.event_records import (
    HAS_ORDER,
    OF_ITS_ORDER,
    fingerprints,
    given_ids,
    sort_records,
    to_records,
)
from cartgraph.shop.ingest.event_rules import edges_of

EVENTS_A_WRITE = 20_000

Change = Callable[[pa.Table], pa.Table]  # from some stored records to those that replace them


@dataclass(frozen=True)
class _Merge:
    """A prepared write: some new event records, and the changes that add them to the graph as it was when read."""

    records: pa.Table
    changes: EdgeChanges
    repeats: list[int]  # the fingerprints of the records that were already stored
    posts: int  # the count of posts before the graph was read


def write_events(store: Store, load: Load, batches: Iterable[pa.Table]) -> bool:
    """Store batches of event lines, and return whether any event changed.

    Their products must exist, and no customer may be in two batches.

    One batch is worked out in a second thread while the server writes the one before. The event lock is held only for
    the write, and a batch is worked out again if events were posted in between.
    """
    posts_at_start = load_history.count_posts(store)
    was_empty = not load_markers.graph_size(store)["has_events"]

    def merge(records: pa.Table) -> _Merge:
        """Read the stored records that these new ones touch, and work out the changes that add them."""
        posts = load_history.count_posts(store)
        stored = RECORDS.empty_table() if was_empty and posts == posts_at_start else _stored_pairs(store, records)
        return _Merge(records, *_merge_records(records, stored, load), posts)

    def prepare(lines: pa.Table) -> list[_Merge]:
        """Turn a batch of lines into prepared writes of bounded size."""
        return [merge(part) for part in _split_large(to_records(lines, load.number))]

    def commit(prepared: Future[list[_Merge]]) -> bool:
        """Apply a batch's prepared writes, redoing any that a post has outdated. Return whether an event changed."""
        changed = False
        for one in prepared.result():
            with store.event_lock():
                one = one if load_history.count_posts(store) == one.posts else merge(one.records)
                store.transaction(partial(_apply, one, load))
            changed |= one.changes.visible
        return changed

    changed, waiting = False, None
    with ThreadPoolExecutor(1) as helper:
        for lines in batches:
            previous, waiting = waiting, helper.submit(prepare, lines)
            changed |= bool(previous and commit(previous))
        return bool(waiting and commit(waiting)) or changed


def withdraw_events(store: Store, loads: Collection[int]) -> tuple[int, set[int]]:
    """Remove the event records of these loads. A record that another load also gave passes to the earliest such load.

    Returns how many fewer events now count, and the numbers of the loads to which any record passed.
    """
    with spinner("Finding the events"):
        selections = events.pairs_with_loads(store, loads)
    repeated_by = _earliest_repeating_load(store, without=loads) if selections else pd.Series()
    heirs: set[int] = set()

    def withdraw(records: pa.Table) -> pa.Table:
        """Return the records without those of the withdrawn loads, except those that pass to another load."""
        load = records["load"].to_numpy().copy()
        theirs = np.isin(load, list(loads))
        load[theirs] = repeated_by.reindex(fingerprints(records.filter(theirs)), fill_value=-1).to_numpy()
        heirs.update(load[theirs].tolist())
        return _without_orphans(with_columns(records, load=load).filter(load >= 0))

    return _remove(store, selections, withdraw), heirs - {-1}


def delete_events_before(store: Store, time: int, counter: str | None = None) -> tuple[int, set[str]]:
    """Delete the dated events before `time`. Return how many fewer events now count, and their products' ids.

    `counter` names a property of the `Cartgraph` node, to which that number is added in the same transactions.
    """
    with spinner("Finding the events"):
        selections = events.pairs_before(store, time)
    deleted = [np.empty(0, np.int64)]

    def expire(records: pa.Table) -> pa.Table:
        """Return the records that have not expired, and note the fingerprints of those that have."""
        expired = _expired(records, time)
        deleted.append(fingerprints(records.filter(expired)))
        return records.filter(~expired)

    removed = _remove(store, selections, expire, counter)
    _drop_repeats(store, np.concatenate(deleted))
    return removed, {id for selection in selections for ids in selection.products or () for id in ids}


def forget_repeats(store: Store, customers: list[str]) -> None:
    """Remove the fingerprints of these customers' events from the load history."""
    found = [fingerprints(events.read_records(store, list(page))) for page in pages(customers, 2000)]
    _drop_repeats(store, np.concatenate([np.empty(0, np.int64), *found]))


def move_customer_events(store: Store, canonical: Mapping[str, str]) -> bool:
    """Move events to the canonical id of the customer id that they came under, and return whether any moved.

    `canonical` must have every id that holds or is to hold any of these events.
    """

    def move(records: pa.Table) -> pa.Table:
        """Return the records under their canonical customer ids."""
        holders, given = records["customer_id"].to_pylist(), given_ids(records, "customer").to_pylist()
        owners = pa.array([canonical.get(id, holder) for id, holder in zip(given, holders, strict=True)], pa.string())
        return with_columns(_reassign(records, "customer", owners), guest=pc.starts_with(owners, GUEST_PREFIX))

    return _rewrite(store, Selection(list(canonical)), move).visible


def move_product_events(store: Store, moves: Mapping[str, Mapping[str, str]]) -> None:
    """Move events between products. `moves` maps an old product to {an id as the load gave it: its new product}."""

    def move(records: pa.Table) -> pa.Table:
        """Return the records under their new product ids."""
        rows = zip(records["product_id"].to_pylist(), given_ids(records, "product").to_pylist(), strict=True)
        targets = [moves[product].get(id, product) if product in moves else product for product, id in rows]
        return _reassign(records, "product", pa.array(targets, pa.string()))

    for customers, products in events.pairs_with_products(store, moves) if moves else ():
        with_targets = [[*ids, *{target for id in ids for target in moves[id].values()}] for ids in products or ()]
        _rewrite(store, Selection(customers, with_targets), move)


def _split_large(records: pa.Table) -> Iterator[pa.Table]:
    """Yield a batch's sorted records in parts of bounded size, never splitting one customer and product.

    Only a very busy customer makes a batch large enough to be split.
    """
    bounds, first = run_bounds(records, *PAIR), 0
    while len(records) - first > 2 * EVENTS_A_WRITE:
        stop = int(bounds[np.searchsorted(bounds, first + EVENTS_A_WRITE)])
        yield records.slice(first, stop - first)
        first = stop
    if first < len(records):
        yield records.slice(first)


def _stored_pairs(store: Store, records: pa.Table) -> pa.Table:
    """Read the stored records of the customers and products in these sorted records."""
    pairs = records.select(PAIR).take(run_bounds(records, *PAIR)[:-1])
    bounds = run_bounds(pairs, "customer_id")
    products = pa.ListArray.from_arrays(bounds.astype(np.int32), pairs["product_id"].combine_chunks())
    return events.read_records(store, pairs["customer_id"].take(bounds[:-1]).to_pylist(), products.to_pylist())


def _merge_records(new: pa.Table, stored: pa.Table, load: Load) -> tuple[EdgeChanges, list[int]]:
    """Return the changes that add the `new` records to the `stored`, and the fingerprints of those that repeat one."""
    if not len(stored):
        after = edges_of(new)
        return events.diff_edges(after.slice(0, 0), after), []
    offered, known, holder = fingerprints(new), fingerprints(stored), stored["load"].to_numpy()
    revocable = known[(holder > load.horizon.permanent) & (holder != load.number)]
    new = new.filter(~np.isin(offered, known))
    stored = stored.join(new.select(PAIR), list(PAIR), join_type="left semi", use_threads=False)
    return _diff(stored, pa.concat_tables([stored, new])), offered[np.isin(offered, revocable)].tolist()


def _apply(merge: _Merge, load: Load, tx: ManagedTransaction) -> None:
    """Write a prepared merge in a transaction, with its repeats and, for a posted load, the count of posts."""
    if merge.repeats:
        load_history.add_repeats(tx, load, merge.repeats)
    merge.changes.apply(tx)
    if load.posted:
        load_markers.add_to_counter(tx, "posts")


def _diff(before: pa.Table, after: pa.Table) -> EdgeChanges:
    """Return the changes to relationships that turn the records `before` into the records `after`."""
    if before.equals(after):
        return EdgeChanges()
    return events.diff_edges(edges_of(sort_records(before)), edges_of(sort_records(after)))


def _remove(store: Store, selections: list[Selection], change: Change, counter: str | None = None) -> int:
    """Rewrite the event records of each selection of customers and products with the function `change`.

    Returns how many fewer events now count. That number is also added to the `Cartgraph` node's property `counter`, if
    one is named.
    """
    removed = 0
    with progress("Removing events", len(selections)) as advance:
        for selection in selections:
            removed += _rewrite(store, selection, change, counter).removed
            advance(1)
    return removed


def _rewrite(store: Store, selection: Selection, change: Change, counter: str | None = None) -> EdgeChanges:
    """Replace the selected records with the result of the function `change`, and return the changes made.

    Customers who are left with nothing are deleted. The number of events removed is added to `counter`, if given.
    """

    def apply(tx: ManagedTransaction) -> None:
        """Write the changes, delete the emptied customers and update the counter, in one transaction."""
        changes.apply(tx)
        nodes.delete_orphans(tx, "Customer", selection.customers)
        if counter:
            load_markers.add_to_counter(tx, counter, changes.removed)

    with store.event_lock():
        before = events.read_records(store, *selection)
        changes = _diff(before, change(before).cast(RECORDS))
        if changes.statements:
            store.transaction(apply)
    return changes


def _reassign(records: pa.Table, kind: str, ids: pa.Array) -> pa.Table:
    """Return the records moved to other `ids`, of the `kind` "customer" or "product".

    The id that the load originally gave is kept as the record's origin.
    """
    given = given_ids(records, kind)
    origin = "origin" if kind == "customer" else "product_origin"
    return with_columns(records, **{f"{kind}_id": ids, origin: pc.if_else(pc.equal(given, ids), "", given)})


def _expired(records: pa.Table, time: int) -> np.ndarray:
    """Return a mask of the records to delete: those dated before `time`, and later ones of the same order lines.

    The later ones are copies of an expired purchase, which would bring it back under a later export's time, and its
    refunds, which would undo another purchase.
    """
    frame = records.select([*PAIR, "session", "kind", "time", "line"]).to_pandas()
    old = frame["time"].between(UNDATED + 1, time - 1)
    line = frame.groupby([*PAIR, "session"], sort=False).ngroup()
    purchase, named = frame["kind"] == PURCHASE, frame["session"] != ""
    old |= purchase & (frame["line"] & HAS_ORDER > 0) & line.isin(line[old & purchase])
    orphaned = line.isin(line[old & purchase]) & ~line.isin(line[~old & purchase])
    return (old | (named & orphaned & (frame["kind"] == REFUND))).to_numpy()


def _without_orphans(records: pa.Table) -> pa.Table:
    """Return the records without the refunds that were derived from an order whose purchase is now gone.

    If they stayed, they would undo some other purchase.
    """
    dependent = records["line"].to_numpy() & OF_ITS_ORDER > 0
    if not dependent.any():
        return records
    order_line = records.select([*PAIR, "session"]).to_pandas().groupby([*PAIR, "session"], sort=False).ngroup()
    bought = order_line.isin(order_line[records["kind"].to_numpy() == PURCHASE]).to_numpy()
    return records.filter(bought | ~dependent)


def _earliest_repeating_load(store: Store, without: Collection[int]) -> pd.Series:
    """Return the earliest load, other than these, that repeated each fingerprint."""
    parts = [
        pd.Series(load, np.array(repeated, np.int64))
        for _, load, repeated in load_history.read_repeats(store)
        if load not in without
    ]
    repeats = pd.concat([pd.Series([], np.empty(0, np.int64), np.int64), *parts])
    return repeats[~repeats.index.duplicated()]


def _drop_repeats(store: Store, gone: np.ndarray) -> None:
    """Remove the fingerprints `gone` from every load's list of repeated records."""
    for id, _, repeated in load_history.read_repeats(store) if len(gone) else ():
        if (found := np.isin(values := np.array(repeated, np.int64), gone)).any():
            load_history.replace_repeats(store, id, values[~found].tolist())
