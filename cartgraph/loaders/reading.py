"""The loader's entry point: read every source of one load into the spool."""

from collections.abc import Callable, Sequence

from cartgraph.core.runtime.progress import spinner
from cartgraph.loaders.formats import Source
from cartgraph.loaders.options import LoadOptions
from cartgraph.loaders.parsing.column_mapping import FieldSpec
from cartgraph.loaders.parsing.spool import Spool
from cartgraph.loaders.parsing.staging import StagedSource, stage_source
from cartgraph.loaders.parsing.values import ValueParser
from cartgraph.loaders.tables import aliases, customers, events, products, rules, triples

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
    staged = []
    for number, source in enumerate(sources):
        staged.append(stage_source(spool, source, number, FieldSpec.all_of(kind), options))
        with spinner("Checking rows"):
            PARSERS[kind](ValueParser(spool, staged[-1], options))
    return staged
