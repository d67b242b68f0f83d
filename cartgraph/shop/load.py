"""`load`: a shop's files into the graph. Every file is read and checked before anything is written."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Unpack

from cartgraph.core.errors import InputError
from cartgraph.core.ids import key_of
from cartgraph.core.progress import progress
from cartgraph.graphstore.loading import marks, nodes
from cartgraph.graphstore.loading.events import write_events
from cartgraph.graphstore.loading.triples import write_triples
from cartgraph.loaders import catalogues, customers, events, triples
from cartgraph.loaders.containers import Source, path_of
from cartgraph.loaders.intake import Intake, take
from cartgraph.loaders.layouts import by_name
from cartgraph.loaders.options import Options, OptionValues
from cartgraph.loaders.preview import preview
from cartgraph.loaders.report import LoadReport, tally, write_skipped
from cartgraph.loaders.spool import Spool, open_spool
from cartgraph.loaders.values import Values
from cartgraph.shop.catalogue import Catalogue
from cartgraph.shop.inputs import read_events, read_table
from cartgraph.shop.workspace import Workspace

__all__ = ["load_customers", "load_events", "load_products", "load_triples", "read_events", "read_table"]

EVENTS_A_WRITE = 20_000

Writer = Callable[[Workspace, Spool, Sequence[Intake], LoadReport], LoadReport]


def load_events(
    workspace: Workspace, *sources: Source, dry_run: bool = False, **options: Unpack[OptionValues]
) -> LoadReport:
    """Add views, carts, purchases and refunds, from paths or DataFrames. Events that are there already count once.

    The options are the command's: `map={"customer_id": "buyer"}`, `event="purchase"`, `event_map={"fav": "view"}`,
    `urls={"view": ["/p/{product}"]}`, `dates="day-first"`, `decimal=","` and `encoding="cp1252"`.
    """
    return _load(workspace, "events", sources, Options(**options), dry_run, events.spool_events, _write_events)


def load_products(
    workspace: Workspace,
    *sources: Source,
    complete: bool = False,
    dry_run: bool = False,
    **options: Unpack[OptionValues],
) -> LoadReport:
    """Add or update products. With `complete`, those that the sources do not list become unavailable."""
    write = partial(_write_products, complete=complete)
    return _load(workspace, "products", sources, Options(**options), dry_run, catalogues.spool_products, write)


def load_customers(
    workspace: Workspace, *sources: Source, dry_run: bool = False, **options: Unpack[OptionValues]
) -> LoadReport:
    """Add or update customers' age group, gender and location."""
    return _load(
        workspace, "customers", sources, Options(**options), dry_run, customers.spool_customers, _write_customers
    )


def load_triples(
    workspace: Workspace, *sources: Source, dry_run: bool = False, **options: Unpack[OptionValues]
) -> LoadReport:
    """Add subject-predicate-object facts."""
    # A file that another reads for itself is no mistake, and holds no triples.
    named = [by_name(path_of(source)) for source in sources]
    beside = [layout.beside for layout in named if layout and layout.beside]
    sources = tuple(source for source, layout in zip(sources, named, strict=True) if layout not in beside)
    return _load(workspace, "triples", sources, Options(**options), dry_run, triples.spool_triples, _write_triples)


def _load(
    workspace: Workspace,
    kind: str,
    sources: Sequence[Source],
    options: Options,
    dry_run: bool,
    check: Callable[[Values], None],
    write: Writer,
) -> LoadReport:
    if not sources:
        raise InputError(f"There is nothing to load; give at least one file of {kind}.")
    # A dry run may not make the home's key.
    key = cache(secrets.token_bytes if dry_run else key_of(workspace.home))
    with open_spool(workspace.settings.load, key) as spool:
        taken = []
        for number, source in enumerate(sources):
            taken.append(take(spool, source, number, kind, options))
            check(Values(spool, taken[-1], options))
        report = tally(spool, kind, taken)
        if dry_run:
            return preview(spool, taken, report)
        with workspace.store.writing(f"load {kind}"):
            if key.cache_info().currsize:
                marks.require_key(workspace.store, key())
            report = write(workspace, spool, taken, report)
            if report.changed:
                marks.mark_loaded(workspace.store)
        return replace(report, skipped_file=write_skipped(spool, report, workspace.home / "reports"))


def _write_events(workspace: Workspace, spool: Spool, _: Sequence[Intake], report: LoadReport) -> LoadReport:
    catalogue = Catalogue(workspace.store, spool.settings)
    spool.rename(catalogue.meet(events.mentions(spool)))
    catalogue.tidy()
    written = 0
    with progress("Writing events", report.stored) as advance:
        for batch in events.ordered_events(spool, EVENTS_A_WRITE):
            written += write_events(workspace.store, batch)
            advance(len(batch))
    matched = min(catalogue.matched_events / report.stored, 1) if report.stored else None
    return replace(report, changed=catalogue.changed or written > 0, matched=matched, fees=catalogue.fees)


def _write_products(
    workspace: Workspace, spool: Spool, sources: Sequence[Intake], report: LoadReport, complete: bool
) -> LoadReport:
    if complete and (not report.stored or spool.rows("FROM skipped WHERE fault LIMIT 1")):
        raise InputError(
            "--complete would take the products of missing or unreadable rows off sale; "
            "see them with --dry-run and correct the file, or load it without --complete."
        )
    catalogue, counts = Catalogue(workspace.store, spool.settings), dict(report.counts)
    with progress("Writing products", counts["products"]) as advance:
        catalogue.update(advance(1) or entry for entry in catalogues.entries(spool, sources))
    if merged := catalogue.absorb():
        counts["earlier ids merged"] = merged
    if complete:
        counts["no longer listed"] = catalogue.drop_all_but(
            {id for (id,) in spool.rows("SELECT DISTINCT product_id FROM products")}
        )
    catalogue.tidy()
    matched = marks.matched_share(workspace.store)
    return replace(report, counts=counts, changed=catalogue.changed, matched=matched, fees=catalogue.fees)


def _write_customers(workspace: Workspace, spool: Spool, sources: Sequence[Intake], report: LoadReport) -> LoadReport:
    changed = False
    with progress("Writing customers", report.stored) as advance:
        for ids, segments, replaced in customers.segments(spool, sources):
            changed |= nodes.write_customers(workspace.store, ids, segments, replaced)
            advance(len(ids))
    nodes.prune(workspace.store, "IN_SEGMENT")
    return replace(report, changed=changed)


def _write_triples(workspace: Workspace, spool: Spool, _: Sequence[Intake], report: LoadReport) -> LoadReport:
    catalogue, changed = Catalogue(workspace.store, spool.settings), False
    spool.rename(catalogue.meet(triples.product_mentions(spool)))
    for ids in triples.ids_of(spool, triples.UNTYPED):
        triples.settle_subjects(spool, catalogue.find_any(ids))
    with progress("Writing triples", report.stored) as advance:
        for subject, type, object, subjects, objects in triples.grouped_triples(spool):
            untyped = subject == triples.UNTYPED
            labels = ("Entity" if untyped else subject, object)
            changed |= write_triples(workspace.store, labels, type, subjects, objects, untyped)
            advance(len(subjects))
    catalogue.tidy()
    notes = [
        f"The objects of {type} look like products, and were stored as entities; an object_type column says otherwise."
        for type, objects in triples.untyped_objects(spool)
        if len(nodes.read_products(workspace.store, objects)) > len(objects) / 2
    ]
    return replace(report, changed=changed or catalogue.changed, fees=catalogue.fees, notes=notes)
