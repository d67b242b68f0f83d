"""Takes loads back, and deletes old events."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np

from cartgraph.core.data import clock
from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import log, spinner
from cartgraph.core.times import iso, milliseconds
from cartgraph.core.vocabulary import DAY, UNDATED
from cartgraph.graphstore import aliases, attribution, event_totals, graph_counts, load_history, schema
from cartgraph.graphstore.connection.store import Store, pages
from cartgraph.graphstore.load_history import UNDO_DAYS, LoadSummary
from cartgraph.graphstore.writers import events, load_markers, nodes
from cartgraph.graphstore.writers.triples import Triple
from cartgraph.shop.ingest import identify
from cartgraph.shop.ingest.fact_writers import alias_writer, customer_writer, event_writer, rule_writer, triple_writer
from cartgraph.shop.ingest.fact_writers.product_writer import write_products
from cartgraph.shop.ingest.product_update import ProductUpdate
from cartgraph.shop.ingest.rules import apply_rules
from cartgraph.shop.ingest.writers import update_dependents
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class UnloadResult:
    """The result of `unload`: which loads were undone, and how many events and products went with them."""

    loads: list[int]  # the ids of the loads that were taken back
    events: int  # how many fewer views, carts and purchases count; negative when refunds were taken back
    products: int  # how many fewer products there are
    repeated_by: list[int]  # other loads that gave some of the same events, which therefore stay


def unload(workspace: Workspace, ids: Iterable[int | str], before: str | date | None) -> UnloadResult:
    """Take these loads back, or delete the events before a date. Either is safe to repeat after a kill."""
    wanted, store = list(ids), workspace.store
    if bool(wanted) == (before is not None):
        raise InputError("Give either the ids of loads, which `cartgraph loads` lists, or --before with a date.")
    cutoff = None if before is None else milliseconds(before, "--before")
    with store.writing("unload"):
        loads, products = _find_loads(store, wanted), graph_counts.count(store, "Product")
        # Counted first, so that a run after a kill also trains afresh and takes the removal for deliberate.
        store.transaction(partial(load_markers.add_to_counter, counter="unloads"))
        removed, heirs = _take_back(workspace, loads) if cutoff is None else (_delete_before(workspace, cutoff), set())
        repeated_by = sorted(load.id for load in load_history.read_loads(store) if heirs.intersection(load.numbers))
        products -= graph_counts.count(store, "Product")
        return UnloadResult([load.id for load in loads], removed, products, repeated_by)


def expire(workspace: Workspace) -> int:
    """Delete the events that are over `keep_days` older than the shop's latest. Return how many fewer now count."""
    if not (days := workspace.settings.load.keep_days):
        return 0
    store = workspace.store
    with store.writing("expire events"):
        with spinner("Finding the latest events"):
            # With this many, the clock's result is the same as for the whole log.
            latest = events.latest_times(store, 2 * clock.RECENT_EVENTS + clock.MAX_CANDIDATES)
        if (now := clock.robust_now(np.array(latest, np.int64))) == UNDATED:
            return 0
        schema.mark(store, expired_at=now)
        if removed := _delete_before(workspace, now - days * DAY, counter="expired_events"):
            log.info("Deleted %s events from before %s, because of keep_days", f"{removed:,}", iso(now - days * DAY))
        return removed


def _find_loads(store: Store, ids: Collection[int | str]) -> list[LoadSummary]:
    """Look the ids up in the history, and refuse them all if any is unknown or permanent."""
    history = {str(load.id): load for load in load_history.read_loads(store)}
    found = []
    for id in dict.fromkeys(str(id).strip() for id in ids):
        if id not in history:
            raise InputError(f"There is no load {id!r}; `cartgraph loads` lists those that there are.")
        if history[id].status == "permanent":
            raise InputError(
                f"Load {id} is more than {UNDO_DAYS} days old, so it is permanent; "
                "load a file that corrects it, or restore a backup."
            )
        found.append(history[id])
    return found


def _take_back(workspace: Workspace, loads: list[LoadSummary]) -> tuple[int, set[int]]:
    """Undo these loads: remove everything that they stated, and rebuild what depended on it.

    Returns how many fewer events now count, and the numbers of the other loads that also gave some of those events.
    """
    store, kinds = workspace.store, {load.kind for load in loads}
    numbers = {number for load in loads for number in load.numbers}
    with store.event_lock():
        load_history.mark_unloading(store, numbers)
    removed = event_writer.withdraw_events(store, numbers) if "events" in kinds else (0, set[int]())
    triples = triple_writer.withdraw_triples(store, numbers) if "triples" in kinds else []
    if "customers" in kinds:
        customer_writer.withdraw_segments(store, numbers)
    identity_changes = "products" in kinds  # whether an id may come to mean another product
    if "aliases" in kinds:
        components = alias_writer.unlink(store, numbers, "customer")
        alias_writer.move_customers(store, components)
        identify.assign_control_group(store, pages([id for component in components for id in component]))
        identity_changes |= bool(alias_writer.unlink(store, numbers, "product"))

    if kinds & {"events", "triples"} or identity_changes:
        products = ProductUpdate(store, workspace.settings.load, load_history.read_horizon(store))
        with spinner("Rebuilding products"):
            complete = any(load.complete for load in loads if load.kind == "products")
            products.withdraw(numbers, complete, placing=identity_changes)
            _restore_links(products, triples)
        write_products(products)
    if identity_changes:
        triple_writer.demote_renamed_subjects(store)
    if "aliases" in kinds:
        aliases.withdraw_links(store, numbers)
    if "rules" in kinds:
        with store.event_lock():
            apply_rules(workspace, rule_writer.standing_rules(store), complete=True)
    nodes.prune(store, ["IN_SEGMENT"])
    _refresh_after_removal(workspace)
    load_history.delete_loads(store, numbers)
    return removed


def _restore_links(products: ProductUpdate, removed: list[Triple]) -> None:
    """Put back the links that a removed triple shared with a catalogue, a customer file or a category's path."""

    def subjects(*types: str) -> list[str]:
        """Return the distinct subjects of the removed triples of these types."""
        return sorted({triple.subject for triple in removed if triple.type in types})

    products.touch(subjects(*nodes.PRODUCT_LINKS), rebuild=True)
    customer_writer.relink_segments(products.store, subjects("IN_SEGMENT"))
    products.store.transaction(partial(nodes.merge_nodes, label="Category", ids=subjects("SUBCATEGORY_OF")))


def _delete_before(workspace: Workspace, time: int, counter: str | None = None) -> int:
    """Delete the events before `time`, and the products known only from them. Return how many fewer events count.

    `counter` names a property of the `Cartgraph` node to which that number is added.
    """
    store = workspace.store
    removed, products = event_writer.delete_events_before(store, time, counter)
    for ids in pages(sorted(products), 2000):
        with store.event_lock():
            nodes.delete_products(store, ids, listed=False)
    if products:
        _refresh_after_removal(workspace)
    return removed


def _refresh_after_removal(workspace: Workspace) -> None:
    """Bring the rules, clicks and totals up to date after a removal, and tell servers of it."""
    store = workspace.store
    update_dependents(workspace)
    attribution.drop_orphan_clicks(store)
    event_totals.refresh_latest(store)
    load_markers.mark_changed(store, facts=True, catalogue=True)
