"""The second half of a load: a checked spool into the graph. Each writer returns the report, completed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import log, progress, spin_until_first
from cartgraph.graphstore.writers import load_markers, nodes, offline_import
from cartgraph.graphstore.writers.events import write_events
from cartgraph.graphstore.writers.import_files import CannotImport, ImportFiles
from cartgraph.graphstore.writers.triples import write_triples
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.report import LoadReport, some_of
from cartgraph.loaders.tables import customers, events, rules, triples
from cartgraph.loaders.tables import products as catalogues
from cartgraph.shop.ingest.product_writer import ProductWriter
from cartgraph.shop.ingest.rules import apply_rules
from cartgraph.shop.workspace import Workspace

EVENTS_A_WRITE = 20_000
EVENTS_A_FILE_PART = 100_000


def store_events(workspace: Workspace, spool: Spool, _: Sequence[StagedSource], report: LoadReport) -> LoadReport:
    catalogue = _import_events(workspace, spool, report)
    if catalogue is None:
        catalogue = ProductWriter(workspace.store, spool.settings)
        _meet_products(catalogue, spool, report)
        catalogue.changed |= write_events(workspace.store, _event_batches(spool, EVENTS_A_WRITE, report.stored))
    catalogue.tidy()
    matched = catalogue.matched_events / report.stored if report.stored else None
    return replace(report, changed=catalogue.changed, matched=matched and min(matched, 1), fees=catalogue.fees)


def _import_events(workspace: Workspace, spool: Spool, report: LoadReport) -> ProductWriter | None:
    """Use the offline importer, if this is a large first log for a managed server."""
    store, count = workspace.store, report.stored
    if count < spool.settings.offline_from or not workspace.server or not offline_import.suits(store, count):
        return None
    store.require_space(count * offline_import.BYTES_AN_EVENT)
    try:
        with ImportFiles(spool.folder) as files:
            catalogue = ProductWriter(store, spool.settings, create=partial(offline_import.add_products, store, files))
            _meet_products(catalogue, spool, report)
            offline_import.add_events(store, files, _event_batches(spool, EVENTS_A_FILE_PART, count))
            offline_import.replace_graph(store, workspace.server, workspace.settings.database, files, count)
    except (CannotImport, OSError) as cause:
        log.warning("Loading over Bolt instead, which is slower: %s.", cause)
        return None
    catalogue.changed = True
    return catalogue


def _meet_products(catalogue: ProductWriter, spool: Spool, report: LoadReport) -> None:
    mentions = spin_until_first("Listing the events' products", events.mentions(spool))
    spool.rename(catalogue.meet(mentions, report.counts["products"]), catalogue.aliases)


def _event_batches(spool: Spool, size: int, count: int) -> Iterator[pa.Table]:
    batches = spin_until_first("Sorting events", events.ordered_events(spool, size))
    with progress("Writing events", count) as advance:
        for batch in batches:
            yield batch
            advance(len(batch))


def store_products(
    workspace: Workspace, spool: Spool, sources: Sequence[StagedSource], report: LoadReport, complete: bool
) -> LoadReport:
    if complete and (not report.stored or spool.rows("FROM skipped WHERE fault LIMIT 1")):
        raise InputError(
            "--complete would take the products of missing or unreadable rows off sale; "
            "see them with --dry-run and correct the file, or load it without --complete."
        )
    catalogue, counts = ProductWriter(workspace.store, spool.settings), dict(report.counts)
    catalogue.update(catalogues.entries(spool, sources), counts["products"])
    if merged := catalogue.absorb():
        counts["earlier ids merged"] = merged
    if complete:
        counts["no longer listed"] = catalogue.drop_all_but(
            {id for (id,) in spool.rows("SELECT DISTINCT product_id FROM products")}
        )
    catalogue.tidy()
    matched = load_markers.matched_share(workspace.store)
    return replace(report, counts=counts, changed=catalogue.changed, matched=matched, fees=catalogue.fees)


def store_customers(
    workspace: Workspace, spool: Spool, sources: Sequence[StagedSource], report: LoadReport
) -> LoadReport:
    changed = False
    with progress("Writing customers", report.stored) as advance:
        for ids, segments, replaced in customers.segments(spool, sources):
            changed |= nodes.write_customers(workspace.store, ids, segments, replaced)
            advance(len(ids))
    nodes.prune(workspace.store, "IN_SEGMENT")
    return replace(report, changed=changed)


def store_triples(workspace: Workspace, spool: Spool, _: Sequence[StagedSource], report: LoadReport) -> LoadReport:
    catalogue, changed = ProductWriter(workspace.store, spool.settings), False
    spool.rename(catalogue.meet(triples.product_mentions(spool)))
    for ids in triples.ids_of(spool, triples.UNTYPED):
        triples.settle_subjects(spool, catalogue.directory.find_any(ids))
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


def store_rules(
    workspace: Workspace, spool: Spool, _: Sequence[StagedSource], report: LoadReport, complete: bool
) -> LoadReport:
    given = rules.spooled(spool)
    stored, changed = apply_rules(workspace, given, complete)
    idle = {rule.id for rule in stored if not rule.products}
    named = [
        f"line {rule.line} ({rule.action} {rule.kind} {' with '.join(rule.subject[2:])})"
        for rule in given
        if rule.id in idle
    ]
    notes = [f"Kept for later, since they name no product in the graph yet: {some_of(named)}."] if named else []
    return replace(report, changed=changed, notes=notes)
