"""The base of `Shop`: a home folder, its settings, and a database connection that opens on first use."""

import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cartgraph.core.errors import CartgraphError, DatabaseError

if TYPE_CHECKING:
    from neo4j import Driver

    from cartgraph.core.settings import Settings
    from cartgraph.graphstore.connection.address import Address
    from cartgraph.graphstore.connection.store import Store
    from cartgraph.graphstore.server import Server


class Workspace:
    """One shop's home folder, settings and database. Every workflow's functions take one as their first argument.

    The database is the caller's `driver`, or else the server that `NEO4J_URI` names, or else the home's managed one.
    `managed=True` ignores `NEO4J_URI`. `retry_seconds` is how long a query is retried after a transient error.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        driver: "Driver | None" = None,
        database: str | None = None,
        managed: bool = False,
        retry_seconds: float | None = None,
    ) -> None:
        self.home = Path(home or os.environ.get("CARTGRAPH_HOME") or ".cartgraph").expanduser().resolve()
        self._driver, self._database, self._managed = driver, database, managed
        self._retry_seconds = retry_seconds

    @cached_property
    def settings(self) -> "Settings":
        """The home's `cartgraph.toml`, read once."""
        from cartgraph.core.settings import read_settings

        return read_settings(self.home / "cartgraph.toml")

    @cached_property
    def server(self) -> "Server | None":
        """The managed server, running or not. None when the database is someone else's to manage."""
        from cartgraph.graphstore.connection.address import address_from_environment
        from cartgraph.graphstore.server import Server

        outside = self._driver or (not self._managed and address_from_environment())
        return None if outside else Server(self.home)

    def address(self) -> "Address":
        """Return the database's address, after starting the managed server if need be."""
        from cartgraph.graphstore.connection.address import address_from_environment

        if self.server:
            return (self.server.running() or self.server.start(self.settings.database)).address
        if self._driver or not (address := address_from_environment()):
            raise DatabaseError("This shop uses your own driver, so only you know its server's address.")
        return address

    @cached_property
    def store(self) -> "Store":
        """The connection to the database, which opens on first use."""
        from cartgraph.graphstore import schema
        from cartgraph.graphstore.connection.store import Store

        with ExitStack() as on_failure:
            if self._driver:
                store = Store(self._driver, self._database)
            else:
                address = self.address()
                address = replace(address, database=self._database or address.database)
                store = Store.connect(address, self.server.folder if self.server else None, self._retry_seconds)
                on_failure.enter_context(store.driver)
            store.migrate = partial(self._migrate, store)
            if schema.check(store) < schema.FORMAT:
                # A reader can do without: another process may be migrating, or this one may lack the rights or the key.
                with suppress(CartgraphError), store.writing("migration"):
                    pass
            on_failure.pop_all()
        return store

    def _migrate(self, store: "Store") -> None:
        """Upgrade the graph to the current format. The store calls this under the writers' lock."""
        from cartgraph.core.ids import key_of
        from cartgraph.shop.ingest.migration import migrate

        migrate(store, key_of(self.home))

    def close(self) -> None:
        """Close the connection, unless it is the caller's own. The managed server keeps running."""
        store = self.__dict__.pop("store", None)
        if store and not self._driver:
            store.driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
