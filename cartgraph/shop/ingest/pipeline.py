"""`load`: a shop's files into the graph. Every file is read and checked before anything is written."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Unpack

from neo4j import Driver

from cartgraph.core.errors import InputError
from cartgraph.core.ids import key_of
from cartgraph.core.runtime.progress import spinner
from cartgraph.graphstore.connection.external_graph import read_rows
from cartgraph.graphstore.writers import load_markers
from cartgraph.loaders.formats import Rows, Source
from cartgraph.loaders.options import LoadOptions, LoadOptionValues
from cartgraph.loaders.parsing.spool import Spool, open_spool
from cartgraph.loaders.parsing.staging import StagedSource
from cartgraph.loaders.preview import preview
from cartgraph.loaders.reading import read_sources
from cartgraph.loaders.report import LoadReport, tally, write_skipped
from cartgraph.shop.ingest import identify, writers
from cartgraph.shop.ingest.alias_writer import store_aliases
from cartgraph.shop.ingest.product_urls import relink
from cartgraph.shop.ingest.rules import apply_rules
from cartgraph.shop.workspace import Workspace

Writer = Callable[[Workspace, Spool, Sequence[StagedSource], LoadReport], LoadReport]


def load_events(
    workspace: Workspace,
    *sources: Source,
    cypher: str | None = None,
    from_: str | Driver | None = None,
    dry_run: bool = False,
    **options: Unpack[LoadOptionValues],
) -> LoadReport:
    """Add views, carts, purchases and refunds, from paths or DataFrames. Events that are there already count once.

    The options are the command's: `map={"customer_id": "buyer"}`, `event="purchase"`, `event_map={"fav": "view"}`,
    `urls={"view": ["/p/{product}"]}`, `dates="day-first"`, `decimal=","` and `encoding="cp1252"`.
    The rows of a `cypher` query are a source too, read `from_` another Neo4j's address or driver.
    """
    sources += _queried(cypher, from_)
    return _load(workspace, "events", sources, LoadOptions(**options), dry_run, writers.store_events)


def load_products(
    workspace: Workspace,
    *sources: Source,
    cypher: str | None = None,
    from_: str | Driver | None = None,
    complete: bool = False,
    dry_run: bool = False,
    **options: Unpack[LoadOptionValues],
) -> LoadReport:
    """Add or update products. With `complete`, those that the sources do not list become unavailable."""
    sources, write = sources + _queried(cypher, from_), partial(writers.store_products, complete=complete)
    return _load(workspace, "products", sources, LoadOptions(**options), dry_run, write)


def load_customers(
    workspace: Workspace, *sources: Source, dry_run: bool = False, **options: Unpack[LoadOptionValues]
) -> LoadReport:
    """Add or update customers' age group, gender and location."""
    return _load(
        workspace,
        "customers",
        sources,
        LoadOptions(**options),
        dry_run,
        writers.store_customers,
    )


def load_triples(
    workspace: Workspace, *sources: Source, dry_run: bool = False, **options: Unpack[LoadOptionValues]
) -> LoadReport:
    """Add subject-predicate-object facts."""
    return _load(workspace, "triples", sources, LoadOptions(**options), dry_run, writers.store_triples)


def load_aliases(
    workspace: Workspace, *sources: Source, dry_run: bool = False, **options: Unpack[LoadOptionValues]
) -> LoadReport:
    """Merge ids of people or of products, from rows of `alias`, `id` and an optional `kind`."""
    return _load(workspace, "aliases", sources, LoadOptions(**options), dry_run, store_aliases)


def load_rules(
    workspace: Workspace,
    *sources: Source,
    complete: bool = False,
    dry_run: bool = False,
    **options: Unpack[LoadOptionValues],
) -> LoadReport:
    """Block, pin, boost or pair products, on every list at once. With `complete`, all other rules are deleted."""
    write = partial(writers.store_rules, complete=complete)
    return _load(workspace, "rules", sources, LoadOptions(**options), dry_run, write)


def _queried(cypher: str | None, source: str | Driver | None) -> tuple[Source, ...]:
    if source and not cypher:
        raise InputError("--from needs a query; give it with --cypher.")
    return (Rows("the query's result", read_rows(source or "", cypher)),) if cypher else ()


def _load(
    workspace: Workspace,
    kind: str,
    sources: Sequence[Source],
    options: LoadOptions,
    dry_run: bool,
    write: Writer,
) -> LoadReport:
    if not sources:
        raise InputError(f"There is nothing to load; give at least one file of {kind}.")
    # A dry run may not make the home's key.
    key = cache(secrets.token_bytes if dry_run else key_of(workspace.home))
    with open_spool(workspace.settings.load, key) as spool:
        taken = read_sources(spool, kind, sources, options)
        with spinner("Counting rows"):
            report = tally(spool, kind, taken)
        if dry_run:
            return preview(spool, taken, report)
        with workspace.store.writing(f"load {kind}"):
            if key.cache_info().currsize:
                load_markers.require_key(workspace.store, key())
            skipped = identify.skip_forgotten(workspace, spool, kind)
            if identify.follow_aliases(workspace, spool, kind) or skipped:
                report = tally(spool, kind, taken)
            relink(workspace)
            report = write(workspace, spool, taken, report)
            identify.assign_groups(workspace, spool, kind)
            # A product may be new, or have another brand or category.
            reapplied = kind != "rules" and apply_rules(workspace)[1]
            if report.changed or reapplied:
                load_markers.mark_loaded(workspace.store)
        return replace(report, skipped_file=write_skipped(spool, report, workspace.home / "reports"))
