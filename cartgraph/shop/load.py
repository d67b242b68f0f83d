"""`load`: a shop's files into the graph. Every file is read and checked before anything is written."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Unpack

from neo4j import Driver

from cartgraph.core.errors import InputError
from cartgraph.core.ids import key_of
from cartgraph.core.progress import waiting
from cartgraph.graphstore.loading import marks
from cartgraph.graphstore.outside import read_rows
from cartgraph.loaders import aliases, catalogues, customers, events, rules, triples
from cartgraph.loaders.containers import Rows, Source, path_of
from cartgraph.loaders.intake import Intake, take
from cartgraph.loaders.layouts import by_name
from cartgraph.loaders.mapping import Wanted
from cartgraph.loaders.options import Options, OptionValues
from cartgraph.loaders.preview import preview
from cartgraph.loaders.report import LoadReport, tally, write_skipped
from cartgraph.loaders.spool import Spool, open_spool
from cartgraph.loaders.values import Values
from cartgraph.shop import people, storing
from cartgraph.shop.aliases import store_aliases
from cartgraph.shop.links import relink
from cartgraph.shop.rules import apply_rules
from cartgraph.shop.workspace import Workspace

CHECKED_A_SECOND, COUNTED_A_SECOND = 600_000, 4_000_000  # rows, for the estimates

Writer = Callable[[Workspace, Spool, Sequence[Intake], LoadReport], LoadReport]


def load_events(
    workspace: Workspace,
    *sources: Source,
    cypher: str | None = None,
    from_: str | Driver | None = None,
    dry_run: bool = False,
    **options: Unpack[OptionValues],
) -> LoadReport:
    """Add views, carts, purchases and refunds, from paths or DataFrames. Events that are there already count once.

    The options are the command's: `map={"customer_id": "buyer"}`, `event="purchase"`, `event_map={"fav": "view"}`,
    `urls={"view": ["/p/{product}"]}`, `dates="day-first"`, `decimal=","` and `encoding="cp1252"`.
    The rows of a `cypher` query are a source too, read `from_` another Neo4j's address or driver.
    """
    sources += _queried(cypher, from_)
    return _load(workspace, "events", sources, Options(**options), dry_run, events.spool_events, storing.store_events)


def load_products(
    workspace: Workspace,
    *sources: Source,
    cypher: str | None = None,
    from_: str | Driver | None = None,
    complete: bool = False,
    dry_run: bool = False,
    **options: Unpack[OptionValues],
) -> LoadReport:
    """Add or update products. With `complete`, those that the sources do not list become unavailable."""
    sources, write = sources + _queried(cypher, from_), partial(storing.store_products, complete=complete)
    return _load(workspace, "products", sources, Options(**options), dry_run, catalogues.spool_products, write)


def load_customers(
    workspace: Workspace, *sources: Source, dry_run: bool = False, **options: Unpack[OptionValues]
) -> LoadReport:
    """Add or update customers' age group, gender and location."""
    return _load(
        workspace, "customers", sources, Options(**options), dry_run, customers.spool_customers, storing.store_customers
    )


def load_triples(
    workspace: Workspace, *sources: Source, dry_run: bool = False, **options: Unpack[OptionValues]
) -> LoadReport:
    """Add subject-predicate-object facts."""
    # A file that another reads for itself is no mistake, and holds no triples.
    named = [by_name(path_of(source)) for source in sources]
    beside = [layout.beside for layout in named if layout and layout.beside]
    sources = tuple(source for source, layout in zip(sources, named, strict=True) if layout not in beside)
    return _load(
        workspace, "triples", sources, Options(**options), dry_run, triples.spool_triples, storing.store_triples
    )


def load_aliases(
    workspace: Workspace, *sources: Source, dry_run: bool = False, **options: Unpack[OptionValues]
) -> LoadReport:
    """Merge ids of people or of products, from rows of `alias`, `id` and an optional `kind`."""
    return _load(workspace, "aliases", sources, Options(**options), dry_run, aliases.spool_aliases, store_aliases)


def load_rules(
    workspace: Workspace,
    *sources: Source,
    complete: bool = False,
    dry_run: bool = False,
    **options: Unpack[OptionValues],
) -> LoadReport:
    """Block, pin, boost or pair products, on every list at once. With `complete`, all other rules are deleted."""
    write = partial(storing.store_rules, complete=complete)
    return _load(workspace, "rules", sources, Options(**options), dry_run, rules.spool_rules, write)


def _queried(cypher: str | None, source: str | Driver | None) -> tuple[Source, ...]:
    if source and not cypher:
        raise InputError("--from needs a query; give it with --cypher.")
    return (Rows("the query's result", read_rows(source or "", cypher)),) if cypher else ()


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
            taken.append(take(spool, source, number, Wanted.all_of(kind), options))
            with waiting("Checking rows", taken[-1].rows / CHECKED_A_SECOND):
                check(Values(spool, taken[-1], options))
        with waiting("Counting rows", sum(one.rows for one in taken) / COUNTED_A_SECOND):
            report = tally(spool, kind, taken)
        if dry_run:
            return preview(spool, taken, report)
        with workspace.store.writing(f"load {kind}"):
            if key.cache_info().currsize:
                marks.require_key(workspace.store, key())
            skipped = people.skip_forgotten(workspace, spool, kind)
            if people.follow_aliases(workspace, spool, kind) or skipped:
                report = tally(spool, kind, taken)
            relink(workspace)
            report = write(workspace, spool, taken, report)
            people.assign_groups(workspace, spool, kind)
            # A product may be new, or have another brand or category.
            reapplied = kind != "rules" and apply_rules(workspace)[1]
            if report.changed or reapplied:
                marks.mark_loaded(workspace.store)
        return replace(report, skipped_file=write_skipped(spool, report, workspace.home / "reports"))
