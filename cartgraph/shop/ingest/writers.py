"""The last step of a load: one writer for each kind of file, which stores the spool and completes the report."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from cartgraph.core.runtime.progress import log, progress, spin_until_first
from cartgraph.core.settings.placements import LIST_KINDS
from cartgraph.graphstore.load_history import Load
from cartgraph.graphstore.writers import load_markers, nodes, offline_import
from cartgraph.graphstore.writers.import_files import CannotImport, ImportFiles
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.report import LoadReport, some_of
from cartgraph.loaders.tables import customers, rules, triples
from cartgraph.loaders.tables.event_rows import line_batches
from cartgraph.shop.identity.product_resolver import ProductResolver
from cartgraph.shop.ingest.checks import Impact
from cartgraph.shop.ingest.event_records import to_records
from cartgraph.shop.ingest.event_rules import edges_of
from cartgraph.shop.ingest.fact_writers import alias_writer, customer_writer, event_writer, rule_writer, triple_writer
from cartgraph.shop.ingest.fact_writers.product_writer import write_products
from cartgraph.shop.ingest.product_update import ProductUpdate
from cartgraph.shop.ingest.rules import apply_rules
from cartgraph.shop.workspace import Workspace

EVENTS_A_FILE_PART = 100_000


@dataclass(frozen=True)
class CheckedLoad:
    """A load that has been read, identified and checked, and is ready to write."""

    workspace: Workspace
    spool: Spool
    sources: Sequence[StagedSource]
    report: LoadReport
    load: Load
    products: ProductUpdate
    impact: Impact
    complete: bool


def _write_events(job: CheckedLoad) -> LoadReport:
    """Write a load of events and their new products, and return its report with the share matched to the catalogue."""
    store, products, report = job.workspace.store, job.products, job.report
    if not (changed := _import_events(job)):
        changed = write_products(products)
        changed |= event_writer.write_events(store, job.load, _line_batches(job, event_writer.EVENTS_A_WRITE))
    matched = sum(count for id, count in products.events.items() if products.is_listed(products.product_of[id]))
    has_catalogue = matched > 0 or (bool(report.stored) and not job.load.posted and nodes.has_catalogue(store))
    return replace(report, changed=changed, matched=matched / sum(products.events.values()) if has_catalogue else None)


def _import_events(job: CheckedLoad) -> bool:
    """Write the events with Neo4j's offline bulk importer if possible, and return whether that was done.

    It is used only for a large first load of events into a managed server.
    """
    store, server, count = job.workspace.store, job.workspace.server, job.report.stored
    if count < job.spool.settings.offline_from or not server or job.load.posted or job.products.moves:
        return False
    with store.event_lock():
        if not offline_import.is_suitable(store, count):
            return False
        store.require_space(count * offline_import.BYTES_AN_EVENT)
        try:
            with ImportFiles(job.spool.folder) as files:
                write_products(job.products, create=partial(offline_import.add_products, store, files))
                records = (to_records(lines, job.load.number) for lines in _line_batches(job, EVENTS_A_FILE_PART))
                totals = offline_import.add_events(store, files, map(edges_of, records))
                offline_import.replace_graph(store, server, job.workspace.settings.database, files, totals)
        except (CannotImport, OSError) as cause:
            log.warning("Loading over Bolt instead, which is slower: %s.", cause)
            return False
    return True


def _line_batches(job: CheckedLoad, size: int) -> Iterator[pa.Table]:
    """Yield the load's event lines in batches of about `size`, showing progress."""
    batches = spin_until_first("Sorting events", line_batches(job.spool, size))
    with progress("Writing events", job.report.stored) as advance:
        for batch in batches:
            yield batch
            advance(len(batch))


def _write_catalogue(job: CheckedLoad) -> LoadReport:
    """Write a load of products, and return its report with the counts of what changed."""
    impact, changed = job.impact, write_products(job.products)
    counts = {
        "added": impact.added,
        "back on sale": impact.on_sale,
        "off sale": impact.off_sale,
        "price changed": impact.price_changed,
    }
    if merged := sum(not job.products.statements[id] for id in job.products.moves):
        counts["earlier ids merged"] = merged
    if job.complete:
        counts["no longer listed"] = impact.no_longer_listed
    matched = None if job.load.posted else load_markers.matched_share(job.workspace.store)
    return replace(job.report, counts=job.report.counts | counts, changed=changed, matched=matched)


def _write_customers(job: CheckedLoad) -> LoadReport:
    """Write a load of customers' segments, and return its report."""
    store, changed = job.workspace.store, write_products(job.products)
    with progress("Writing customers", job.report.stored) as advance:
        for ids, segments, prefixes in customers.segments(job.spool, job.sources):
            changed |= customer_writer.write_segments(store, job.load, ids, segments, prefixes)
            advance(len(ids))
    nodes.prune(store, ["IN_SEGMENT"])
    return replace(job.report, changed=changed)


def _write_triples(job: CheckedLoad) -> LoadReport:
    """Write a load of triples, and return its report, which notes any untyped objects that look like products."""
    store, changed = job.workspace.store, write_products(job.products)
    with progress("Writing triples", job.report.stored) as advance:
        for group in triples.grouped_triples(job.spool):
            changed |= triple_writer.write_group(store, job.load, group, job.products.product_of, job.products.resolver)
            advance(len(group[-1]))
    notes = [
        f"The objects of {type} look like products, and were stored as entities; an object_type column says otherwise."
        for type, objects in triples.untyped_objects(job.spool)
        if len(nodes.existing(store, "Product", objects)) > len(objects) / 2
    ]
    return replace(job.report, changed=changed, notes=job.report.notes + notes)


def _write_aliases(job: CheckedLoad) -> LoadReport:
    """Write a load of aliases, merge the customers and products that they join, and return its report."""
    store, changed, notes = job.workspace.store, False, list(job.report.notes)
    for kind in ("customer", "product"):
        stated = set(job.spool.rows("SELECT old, new FROM aliases WHERE sort = $kind AND old != new", kind=kind))
        if not stated:
            continue
        groups, any_new = alias_writer.write_links(store, job.load, kind, stated)
        canonical = alias_writer.canonical_ids(groups)
        ends = list(set(canonical.values()))
        if kind == "product":
            job.products.place()
            job.products.changed |= any_new
            changed |= write_products(job.products)
            present = set(ProductResolver(store).find_any(ends))
        else:
            changed |= alias_writer.move_customers(store, [group.meanings for group in groups]) or any_new
            present = nodes.existing(store, "Customer", ends)
        if unmet := sorted({alias for alias, _ in stated if canonical[alias] not in present}):
            notes.append(f"Kept for later, since no {kind} in the graph has either id yet: {some_of(unmet)}.")
        if shared := sorted(id for group in groups for id in group.shared):
            notes.append(f"Left apart, since each is an alias of two or more different people: {some_of(shared)}.")
    return replace(job.report, changed=changed, notes=notes)


def _write_rules(job: CheckedLoad) -> LoadReport:
    """Write a load of rules, and return its report, which notes those that apply to nothing yet."""
    given = rules.spooled(job.spool)
    rule_writer.record_rules(job.workspace.store, job.load, given, job.complete)
    with job.workspace.store.event_lock():
        stored, changed = apply_rules(job.workspace, given, job.complete)
    idle = {rule.id for rule in stored if not rule.products}
    named = [
        f"line {rule.line} ({rule.action} {rule.kind} {' with '.join(rule.subject[2:])})"
        for rule in given
        if rule.id in idle
    ]
    notes = [f"Kept for later, since they name no product in the graph yet: {some_of(named)}."] if named else []
    placements = {name for rule in given for name in rule.placements}
    if undefined := sorted(placements.difference(LIST_KINDS, job.workspace.settings.placements)):
        notes.append(f"Kept for later, since cartgraph.toml has no such placement yet: {some_of(undefined)}.")
    return replace(job.report, changed=changed, notes=job.report.notes + notes)


WRITERS: dict[str, Callable[[CheckedLoad], LoadReport]] = {
    "events": _write_events,
    "products": _write_catalogue,
    "customers": _write_customers,
    "triples": _write_triples,
    "aliases": _write_aliases,
    "rules": _write_rules,
}


def update_dependents(workspace: Workspace) -> bool:
    """Bring what depends on the products up to date after a change, and return whether that changed anything.

    Triples may have been waiting for a product, an attribute may have lost its last product, and a rule may now apply
    to other products.
    """
    store = workspace.store
    promoted = triple_writer.promote_subjects(store)
    nodes.prune(store, nodes.PRODUCT_LINKS)
    with store.event_lock():
        return apply_rules(workspace)[1] or promoted
