"""The load pipeline: read the files, identify their customers and products, check the effect, and only then write."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Unpack

from neo4j import Driver

from cartgraph.core.errors import InputError
from cartgraph.core.ids import key_of
from cartgraph.core.runtime.progress import spinner
from cartgraph.graphstore import load_history
from cartgraph.graphstore.connection.external_graph import read_rows
from cartgraph.graphstore.writers import load_markers
from cartgraph.loaders.formats import Rows, Source
from cartgraph.loaders.options import LoadOptions, LoadOptionValues
from cartgraph.loaders.parsing.spool import Spool, open_spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.preview import preview
from cartgraph.loaders.reading import read_sources
from cartgraph.loaders.report import LoadReport, some_of, tally, write_skipped
from cartgraph.shop.ingest import checks, identify
from cartgraph.shop.ingest.new_products import link_new_products
from cartgraph.shop.ingest.product_urls import relink
from cartgraph.shop.ingest.writers import WRITERS, CheckedLoad, update_dependents
from cartgraph.shop.workspace import Workspace


class LoadArguments(LoadOptionValues, total=False):
    """The keyword arguments of the functions below. `IngestApi` says which kind of load takes which."""

    cypher: str | None
    from_: str | Driver | None
    complete: bool
    force: bool
    posted: bool
    dry_run: bool


def load_events(workspace: Workspace, *sources: Source, **arguments: Unpack[LoadArguments]) -> LoadReport:
    """Load files of views, carts, purchases and refunds. `Shop.load_events` describes the options."""
    return load(workspace, "events", sources, **arguments)


def load_products(workspace: Workspace, *sources: Source, **arguments: Unpack[LoadArguments]) -> LoadReport:
    """Load catalogue files. `Shop.load_products` describes the options."""
    return load(workspace, "products", sources, **arguments)


def load_customers(workspace: Workspace, *sources: Source, **arguments: Unpack[LoadArguments]) -> LoadReport:
    """Load files of customers' age, gender and location, for `Shop.load_customers`."""
    return load(workspace, "customers", sources, **arguments)


def load_triples(workspace: Workspace, *sources: Source, **arguments: Unpack[LoadArguments]) -> LoadReport:
    """Load files of knowledge-graph triples, for `Shop.load_triples`."""
    return load(workspace, "triples", sources, **arguments)


def load(
    workspace: Workspace,
    kind: str,
    sources: Sequence[Source],
    *,
    cypher: str | None = None,
    from_: str | Driver | None = None,
    complete: bool = False,
    force: bool = False,
    posted: bool = False,
    dry_run: bool = False,
    **options: Unpack[LoadOptionValues],
) -> LoadReport:
    """Read, check and write sources of one `kind`, and return the load's report.

    `kind` is "events", "products", "customers", "triples", "aliases" or "rules". `IngestApi` describes the options.
    """
    load_options, sources = LoadOptions(**options), [*sources, *_query_source(cypher, from_)]
    if not sources:
        raise InputError(f"There is nothing to load; give at least one file of {kind}.")
    # A dry run may not make the home's key.
    key = cache(secrets.token_bytes if dry_run else key_of(workspace.home))
    with open_spool(workspace.settings.load, key) as spool:
        staged = read_sources(spool, kind, sources, load_options)
        with spinner("Counting rows"):
            report = tally(spool, kind, staged)
        if dry_run:
            return preview(spool, staged, report)
        if complete and kind == "products":
            _require_whole_catalogue(spool, report)
        store = workspace.store
        with store.posting() if posted and kind == "events" else store.writing(f"load {kind}"):
            if key.cache_info().currsize:
                load_markers.require_key(store, key())
            if identify.identify_customers(workspace, spool, kind):
                report = tally(spool, kind, staged)
            report = _write(_check(workspace, spool, staged, report, complete, force, posted))
        return replace(report, skipped_file=write_skipped(spool, report, workspace.home / "reports"))


def _query_source(cypher: str | None, source: str | Driver | None) -> list[Source]:
    """Return a list with the rows of the `cypher` query, run on the Neo4j `source`, or an empty list for no query."""
    if source and not cypher:
        raise InputError("--from needs a query; give it with --cypher.")
    return [Rows("the query's result", read_rows(source or "", cypher))] if cypher else []


def _require_whole_catalogue(spool: Spool, report: LoadReport) -> None:
    """Raise if a `--complete` catalogue is empty or has faulty rows, whose products would go off sale."""
    if not report.stored or spool.rows("FROM skipped WHERE fault LIMIT 1"):
        raise InputError(
            "--complete would take the products of missing or unreadable rows off sale; "
            "see them with --dry-run and correct the file, or load it without --complete."
        )


def _check(
    workspace: Workspace,
    spool: Spool,
    staged: Sequence[StagedSource],
    report: LoadReport,
    complete: bool,
    force: bool,
    posted: bool,
) -> CheckedLoad:
    """Match the load's products and check its effect on them, enter it in the history, and return it ready to write."""
    store, kind, names = workspace.store, report.kind, some_of([source.name for source in staged])
    continues = posted
    while True:  # once more if the day's first post takes this load's number meanwhile
        load = load_history.draft_load(store, kind, names, posted, complete, continues)
        products = identify.identify_products(workspace, spool, kind, staged, load, complete)
        if load.properties is None and products.has_unordered_entries:
            continues = False  # A number of its own puts this post after the day's earlier ones.
            continue
        with spinner("Checking the effect on the shop"):
            impact = checks.measure(products, kind)
            notes = [] if posted and kind == "events" else checks.check_load(products, kind, impact, force)
        if load_history.begin_load(store, load):
            report = replace(report, load_id=load.id, fees=impact.fees, notes=report.notes + notes)
            return CheckedLoad(workspace, spool, staged, report, load, products, impact, complete)


def _write(job: CheckedLoad) -> LoadReport:
    """Store the load, update what depends on it, mark it as finished in the history, and return its report."""
    workspace, store, kind, posted = job.workspace, job.workspace.store, job.report.kind, job.load.posted
    if not posted:
        relink(workspace)
    report = WRITERS[kind](job)
    identify.assign_control_group(store, identify.spooled_customers(job.spool, kind))
    # A file may be the second try of a load that was killed, so what it did not change is no guide.
    catalogue_changed = job.products.changed or (not posted and kind in ("products", "triples", "aliases"))
    if catalogue_changed or not posted:
        catalogue_changed |= update_dependents(workspace)
    # Posted events describe no product, and do not hold the writers' lock.
    if catalogue_changed and not (posted and kind == "events"):
        link_new_products(workspace)
    catalogue_changed |= kind == "rules" and report.changed
    if report.changed or catalogue_changed:
        load_markers.mark_changed(store, facts=report.changed, catalogue=catalogue_changed)
    load_history.finish_load(store, job.load, report.stored)
    return report
