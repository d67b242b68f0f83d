"""The methods of `Shop` for the ingest workflow. Each imports its implementation when it is called."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date
from typing import TYPE_CHECKING, Unpack

from cartgraph.shop.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd
    from neo4j import Driver

    from cartgraph.core.errors import InputError
    from cartgraph.loaders.formats import Source
    from cartgraph.loaders.options import LoadOptionValues
    from cartgraph.loaders.report import LoadReport
    from cartgraph.shop.ingest.post_parsing import Post
    from cartgraph.shop.ingest.posts import Receipt
    from cartgraph.shop.ingest.unload import UnloadResult


class IngestApi(Workspace):
    """Loading files and DataFrames into the graph. See docs/data.md.

    Every source is read and checked before the first write, and `dry_run` stops there. The options are those of the
    command: `map={"customer_id": "buyer"}`, `dates="day-first"`, `decimal=","`, `encoding="cp1252"` and so on.

    A load that looks like a mistake, such as one that takes most products off sale, raises `LoadRefused`, unless
    `force`. With `posted`, it joins the day's posts in the load history, as the HTTP API's loads do, and its events are
    stored unchecked even while another job is writing.
    """

    def load_events(
        self,
        *sources: Source,
        cypher: str | None = None,
        from_: str | Driver | None = None,
        force: bool = False,
        posted: bool = False,
        dry_run: bool = False,
        **options: Unpack[LoadOptionValues],
    ) -> LoadReport:
        """Add views, carts, purchases and refunds from paths or DataFrames. An event that is loaded twice counts once.

        `event="purchase"` is for rows that name no event, `event_map={"fav": "view"}` translates names, and
        `urls={"view": ["/p/{product}"]}` describes a web log. To load the rows of a query on another Neo4j, give the
        query as `cypher`, and that server's address or driver as `from_`.
        """
        from cartgraph.shop.ingest.pipeline import load_events

        return load_events(
            self, *sources, cypher=cypher, from_=from_, force=force, posted=posted, dry_run=dry_run, **options
        )

    def post_events(self, posts: Sequence[Post]) -> list[Receipt | InputError]:
        """Store the events of several `POST /api/events` requests at once, even while another job is writing.

        A post is a list of that endpoint's events, already validated. The result has each post's receipt, or the
        error that refused it.
        """
        from cartgraph.shop.ingest.posts import store_posts

        return store_posts(self, posts)

    def load_products(
        self,
        *sources: Source,
        cypher: str | None = None,
        from_: str | Driver | None = None,
        complete: bool = False,
        force: bool = False,
        posted: bool = False,
        dry_run: bool = False,
        **options: Unpack[LoadOptionValues],
    ) -> LoadReport:
        """Add or update products. With `complete`, those that the sources do not list become unavailable."""
        from cartgraph.shop.ingest.pipeline import load_products

        return load_products(
            self,
            *sources,
            cypher=cypher,
            from_=from_,
            complete=complete,
            force=force,
            posted=posted,
            dry_run=dry_run,
            **options,
        )

    def load_customers(
        self, *sources: Source, dry_run: bool = False, **options: Unpack[LoadOptionValues]
    ) -> LoadReport:
        """Add or update customers' age group, gender and location."""
        from cartgraph.shop.ingest.pipeline import load_customers

        return load_customers(self, *sources, dry_run=dry_run, **options)

    def load_triples(
        self, *sources: Source, force: bool = False, dry_run: bool = False, **options: Unpack[LoadOptionValues]
    ) -> LoadReport:
        """Add knowledge-graph facts, from rows of `subject`, `predicate` and `object`."""
        from cartgraph.shop.ingest.pipeline import load_triples

        return load_triples(self, *sources, force=force, dry_run=dry_run, **options)

    def load_aliases(
        self, *sources: Source, posted: bool = False, dry_run: bool = False, **options: Unpack[LoadOptionValues]
    ) -> LoadReport:
        """Merge the ids of one person or one product, from rows of `alias`, `id` and an optional `kind`."""
        from cartgraph.shop.ingest.pipeline import load

        return load(self, "aliases", sources, posted=posted, dry_run=dry_run, **options)

    def load_rules(
        self,
        *sources: Source,
        complete: bool = False,
        posted: bool = False,
        dry_run: bool = False,
        **options: Unpack[LoadOptionValues],
    ) -> LoadReport:
        """Block, pin, boost or pair products, on every list at once. With `complete`, all other rules are deleted."""
        from cartgraph.shop.ingest.pipeline import load

        return load(self, "rules", sources, complete=complete, posted=posted, dry_run=dry_run, **options)

    def login(self, customer_id: str, visitor_id: str | None = None, session_id: str | None = None) -> LoadReport:
        """Say that a visitor, or a guest session, has signed in. Their events, and later ones, are the customer's."""
        import pandas as pd

        from cartgraph.core.ids import GUEST_PREFIX, key_of, stored_id

        guest = session_id and GUEST_PREFIX + stored_id(session_id, key_of(self.home))
        aliases = list(filter(None, [visitor_id, guest]))
        return self.load_aliases(pd.DataFrame({"alias": aliases, "id": customer_id}), posted=True)

    def loads(self) -> pd.DataFrame:
        """Return the load history, newest first: `id`, `time`, `kind`, `source`, `rows` and `status`."""
        import pandas as pd

        from cartgraph.graphstore.load_history import COLUMNS, read_loads

        return pd.DataFrame([load[: len(COLUMNS)] for load in read_loads(self.store)], columns=COLUMNS)

    def unload(self, *ids: int | str | Iterable[int | str], before: str | date | None = None) -> UnloadResult:
        """Take loads back by their ids, so that the facts are what they would be had those loads never happened.

        With `before`, an ISO date or time, delete the older events instead. The next `run` trains afresh.
        """
        from cartgraph.shop.ingest.unload import unload

        each = (id if isinstance(id, Iterable) and not isinstance(id, str) else [id] for id in ids)
        return unload(self, [id for some in each for id in some], before)

    def rules(self) -> pd.DataFrame:
        """Return the stored rules, with how many products each applies to and whether its dates hold now."""
        from cartgraph.shop.ingest.rules import rules

        return rules(self)
