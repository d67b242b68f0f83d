"""The methods of `Shop` for the ingest workflow. Each imports its implementation when it is called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd
    from neo4j import Driver

    from cartgraph.loaders.formats import Source
    from cartgraph.loaders.options import LoadOptionValues
    from cartgraph.loaders.report import LoadReport


class IngestApi(Workspace):
    """Loading files and DataFrames into the graph. See docs/data.md.

    Every source is read and checked before the first write, and `dry_run` stops there. The options are those of the
    command: `map={"customer_id": "buyer"}`, `dates="day-first"`, `decimal=","`, `encoding="cp1252"` and so on.
    """

    def load_events(
        self,
        *sources: Source,
        cypher: str | None = None,
        from_: str | Driver | None = None,
        dry_run: bool = False,
        **options: Unpack[LoadOptionValues],
    ) -> LoadReport:
        """Add views, carts, purchases and refunds from paths or DataFrames. An event that is stored counts once.

        `event="purchase"` is for rows that name no event, `event_map={"fav": "view"}` translates names, and
        `urls={"view": ["/p/{product}"]}` describes a web log. The rows of a `cypher` query are a source too, read
        `from_` another Neo4j's address or driver.
        """
        from cartgraph.shop.ingest.pipeline import load_events

        return load_events(self, *sources, cypher=cypher, from_=from_, dry_run=dry_run, **options)

    def load_products(
        self,
        *sources: Source,
        cypher: str | None = None,
        from_: str | Driver | None = None,
        complete: bool = False,
        dry_run: bool = False,
        **options: Unpack[LoadOptionValues],
    ) -> LoadReport:
        """Add or update products. With `complete`, those that the sources do not list become unavailable."""
        from cartgraph.shop.ingest.pipeline import load_products

        return load_products(self, *sources, cypher=cypher, from_=from_, complete=complete, dry_run=dry_run, **options)

    def load_customers(
        self, *sources: Source, dry_run: bool = False, **options: Unpack[LoadOptionValues]
    ) -> LoadReport:
        """Add or update customers' age group, gender and location."""
        from cartgraph.shop.ingest.pipeline import load_customers

        return load_customers(self, *sources, dry_run=dry_run, **options)

    def load_triples(self, *sources: Source, dry_run: bool = False, **options: Unpack[LoadOptionValues]) -> LoadReport:
        """Add knowledge-graph facts, from rows of `subject`, `predicate` and `object`."""
        from cartgraph.shop.ingest.pipeline import load_triples

        return load_triples(self, *sources, dry_run=dry_run, **options)

    def load_aliases(self, *sources: Source, dry_run: bool = False, **options: Unpack[LoadOptionValues]) -> LoadReport:
        """Merge the ids of one person or one product, from rows of `alias`, `id` and an optional `kind`."""
        from cartgraph.shop.ingest.pipeline import load_aliases

        return load_aliases(self, *sources, dry_run=dry_run, **options)

    def load_rules(
        self, *sources: Source, complete: bool = False, dry_run: bool = False, **options: Unpack[LoadOptionValues]
    ) -> LoadReport:
        """Block, pin, boost or pair products, on every list at once. With `complete`, all other rules are deleted."""
        from cartgraph.shop.ingest.pipeline import load_rules

        return load_rules(self, *sources, complete=complete, dry_run=dry_run, **options)

    def rules(self) -> pd.DataFrame:
        """Return the stored rules, with how many products each applies to and whether its dates hold now."""
        from cartgraph.shop.ingest.rules import rules

        return rules(self)
