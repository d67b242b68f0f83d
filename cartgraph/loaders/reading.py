"""The loader's entry point: read every source of one load into the spool."""

from collections.abc import Callable, Iterator, Sequence

from cartgraph.core.errors import InputError
from cartgraph.core.runtime.progress import spinner
from cartgraph.loaders.columns.fields import FieldSpec
from cartgraph.loaders.formats import Source, path_of
from cartgraph.loaders.layouts.recognition import layout_by_name
from cartgraph.loaders.options import LoadOptions
from cartgraph.loaders.parsing.order_headers import is_order_headers, stage_order_headers, stage_order_lines
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import MappedSource, StagedSource, define_fields, read_and_map
from cartgraph.loaders.parsing.values import ValueParser
from cartgraph.loaders.tables import aliases, customers, events, products, rules, triples
from cartgraph.loaders.tables.order_refunds import match_order_refunds

PARSERS: dict[str, Callable[[ValueParser], None]] = {
    "events": events.spool_events,
    "products": products.spool_products,
    "customers": customers.spool_customers,
    "triples": triples.spool_triples,
    "aliases": aliases.spool_aliases,
    "rules": rules.spool_rules,
}


def read_sources(spool: Spool, kind: str, sources: Sequence[Source], options: LoadOptions) -> list[StagedSource]:
    """Parse the sources into the spool's table for `kind`, and return how each was understood, in their order."""
    if options.save_layout and len(sources) > 1:
        raise InputError("--save-layout drafts the layout of one file; give only that one.")
    staged = []
    for source in _stage_each(spool, kind, _without_side_files(sources), options):
        staged.append(source)
        if not source.is_order_headers:
            with spinner("Checking rows"):
                PARSERS[kind](ValueParser(spool, source))
    if kind == "events":
        match_order_refunds(spool, staged)
    return sorted(staged, key=lambda source: source.number)


def _without_side_files(sources: Sequence[Source]) -> list[Source]:
    """Return the sources without any file that another source's layout already reads as its companion."""
    layouts = [layout_by_name(path_of(source)) for source in sources]
    beside = {layout.beside for layout in layouts if layout}
    return [source for source, layout in zip(sources, layouts, strict=True) if not (layout and layout.file in beside)]


def _stage_each(spool: Spool, kind: str, sources: Sequence[Source], options: LoadOptions) -> Iterator[StagedSource]:
    """Stage each source in turn, yielding it while the view `fields` holds its rows.

    Files of order lines come last, after any file of their order headers.
    """
    spec, alone = FieldSpec.all_of(kind, spool.settings.keep_columns), len(sources) == 1
    headers, order_lines = list[MappedSource](), list[MappedSource]()
    for number, source in enumerate(sources):
        mapped = read_and_map(spool, source, number, spec, options, alone=alone or kind != "events")
        fields = mapped.mapping.sources
        if (
            alone
            or kind != "events"
            or not (is_order_headers(mapped) or ("order_id" in fields and "event" not in fields))
        ):
            yield define_fields(mapped)
        else:
            (headers if is_order_headers(mapped) else order_lines).append(mapped)
            spool.run(f"ALTER TABLE raw RENAME TO waiting_{number}")

    def resumed(mapped: MappedSource) -> MappedSource:
        """Make a source that was set aside the table `raw` again, and return it."""
        spool.run(f"DROP TABLE IF EXISTS raw; ALTER TABLE waiting_{mapped.number} RENAME TO raw")
        return mapped

    if not (headers and order_lines):
        yield from (define_fields(resumed(mapped)) for mapped in headers + order_lines)
        return
    # A column that the user names need be in only one of the two kinds of file.
    for mapped in order_lines:
        missing = mapped.mapping.not_found
        mapped.mapping.not_found = {
            name: message for name, message in missing.items() if all(name in one.mapping.not_found for one in headers)
        }
    staged_headers = [stage_order_headers(resumed(mapped)) for mapped in headers]
    yield from staged_headers
    yield from (stage_order_lines(spool, resumed(mapped), staged_headers) for mapped in order_lines)
