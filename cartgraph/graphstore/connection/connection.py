"""A connection to one Neo4j database: queries and transactions, with the driver's errors translated."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from neo4j import Driver, GraphDatabase, ManagedTransaction, Record, RoutingControl, Session
from neo4j.exceptions import ConfigurationError, TransientError

from cartgraph.core.errors import SettingsError
from cartgraph.graphstore.connection.address import Address
from cartgraph.graphstore.connection.disk_space import require_space
from cartgraph.graphstore.connection.driver_errors import translate_driver_errors

T = TypeVar("T")

CONNECT_SECONDS = 10
RETRY_SECONDS = 15
FIRST_RETRY_SECONDS = 0.1  # it doubles each time
DEADLOCK = "Neo.TransientError.Transaction.DeadlockDetected"


class Connection:
    """Runs queries on one database, and raises every driver error as a `DatabaseError`. Threads may share it.

    A query's parameters are plain Python values, or arrays at the top level.
    """

    def __init__(
        self, driver: Driver, database: str | None = None, *, name: str = "Neo4j", folder: Path | None = None
    ) -> None:
        self.driver, self.database = driver, database
        self.name = name  # what error messages call the server
        self.folder = folder  # the managed server's, whose disk we can watch
        # Bookmarks make a cluster's readers wait for our writes. The managed server needs none, and after a rebuild
        # it would wait for transactions that it no longer has.
        self._bookmarks = None if folder else driver.execute_query_bookmark_manager

    @classmethod
    def connect(cls, address: Address, folder: Path | None = None, retry_seconds: float | None = None) -> Self:
        """Connect through a new driver. An unreachable server is reported at once, without retries.

        `folder` is the managed server's folder, if it is that server. `retry_seconds` limits how long later queries
        retry transient errors.
        """
        try:
            driver = GraphDatabase.driver(
                address.uri,
                auth=(address.username, address.password) if address.password else None,
                connection_timeout=CONNECT_SECONDS,
                connection_acquisition_timeout=2 * CONNECT_SECONDS,
                max_transaction_retry_time=RETRY_SECONDS if retry_seconds is None else retry_seconds,
                initial_retry_delay=FIRST_RETRY_SECONDS,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (ConfigurationError, ValueError):
            raise SettingsError(
                f"NEO4J_URI is {address.uri!r}, which is not a Bolt address; write it like neo4j://localhost:7687."
            ) from None
        connection = cls(driver, address.database, name=f"Neo4j at {address.uri}", folder=folder)
        try:
            with connection.session() as session:
                session.begin_transaction().close()
        except BaseException:
            driver.close()
            raise
        return connection

    def read(self, cypher: str, /, **parameters: Any) -> list[Record]:
        """Run a query that cannot write. Transient errors are retried."""
        with self._translate_errors():
            return self.driver.execute_query(
                cypher,
                _arrays_as_lists(parameters),
                RoutingControl.READ,
                self.database,
                bookmark_manager_=self._bookmarks,
                result_transformer_=list,
            )

    def write(self, cypher: str, /, **parameters: Any) -> list[Record]:
        """Run a query in one write transaction. Transient errors are retried, so it should be safe to repeat."""
        values = _arrays_as_lists(parameters)
        return self.transaction(lambda tx: list(tx.run(cypher, values)))

    def transaction(self, work: Callable[[ManagedTransaction], T]) -> T:
        """Call `work(tx)` in one write transaction, and again after a transient error.

        A deadlock is retried for the full time even if `retry_seconds` is short, since the server is not at fault.
        """
        self.require_space()
        deadline = time.monotonic() + RETRY_SECONDS
        with self.session() as session:
            while True:
                try:
                    return session.execute_write(work)
                except TransientError as error:
                    if error.code != DEADLOCK or time.monotonic() > deadline:
                        raise

    def stream(self, cypher: str, /, **parameters: Any) -> Iterator[Record]:
        """Yield the records of a long read as they arrive. It is not retried."""
        with self.session(default_access_mode="READ") as session:
            yield from session.run(cypher, _arrays_as_lists(parameters))

    @contextmanager
    def session(self, **options: Any) -> Iterator[Session]:
        """Open the driver's own session, for what the other methods cannot do, such as `CALL … IN TRANSACTIONS`."""
        with (
            self._translate_errors(),
            self.driver.session(database=self.database, bookmark_manager=self._bookmarks, **options) as session,
        ):
            yield session

    def require_space(self, needed: int = 0) -> None:
        """Raise if the managed server's disk lacks room for `needed` more bytes."""
        if self.folder:
            require_space(self.folder, needed)

    def _translate_errors(self) -> AbstractContextManager[None]:
        """Return a context manager that re-raises the driver's exceptions as `DatabaseError`."""
        return translate_driver_errors(self.name, managed=self.folder is not None)


def _arrays_as_lists(parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the query parameters with each array or Series converted to a list."""
    # The driver packs a list far faster than an array, and the command line may have hidden numpy from it.
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in parameters.items()}
