"""The connection to Neo4j, through which every query goes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from neo4j import Driver, GraphDatabase, ManagedTransaction, Record, RoutingControl, Session
from neo4j.exceptions import ConfigurationError

from cartgraph.core.errors import SettingsError
from cartgraph.core.runtime.progress import spinner
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.address import Address
from cartgraph.graphstore.connection.disk_space import require_space
from cartgraph.graphstore.connection.driver_errors import explained
from cartgraph.graphstore.connection.lock import writers_lock

T = TypeVar("T")

CONNECT_SECONDS = 10
RETRY_SECONDS = 15


class Store:
    """One database. Threads may share it. Parameters are plain Python values, or arrays at the top level."""

    def __init__(
        self, driver: Driver, database: str | None = None, *, name: str = "Neo4j", folder: Path | None = None
    ) -> None:
        self.driver, self.database, self.name = driver, database, name
        self.folder = folder  # the managed server's, whose disk we can watch
        # Bookmarks make a cluster's readers wait for our writes. The managed server needs none, and after a rebuild
        # it would wait for transactions that it no longer has.
        self._bookmarks = None if folder else driver.execute_query_bookmark_manager
        self._writer = threading.RLock()
        self._job: str | None = None
        self._lock = ExitStack()

    @classmethod
    def connect(cls, address: Address, folder: Path | None = None, retry_seconds: float | None = None) -> Self:
        """A store with a driver of its own. An unreachable server is reported at once, without retries."""
        try:
            driver = GraphDatabase.driver(
                address.uri,
                auth=(address.username, address.password) if address.password else None,
                connection_timeout=CONNECT_SECONDS,
                connection_acquisition_timeout=2 * CONNECT_SECONDS,
                max_transaction_retry_time=RETRY_SECONDS if retry_seconds is None else retry_seconds,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (ConfigurationError, ValueError):
            raise SettingsError(
                f"NEO4J_URI is {address.uri!r}, which is not a Bolt address; write it like neo4j://localhost:7687."
            ) from None
        store = cls(driver, address.database, name=f"Neo4j at {address.uri}", folder=folder)
        try:
            with store.session() as session:
                session.begin_transaction().close()
        except BaseException:
            driver.close()
            raise
        return store

    def read(self, cypher: str, /, **parameters: Any) -> list[Record]:
        """Run a query that cannot write. Transient errors are retried."""
        return self._execute(cypher, parameters, RoutingControl.READ)

    def write(self, cypher: str, /, **parameters: Any) -> list[Record]:
        """Run a query in one transaction. It is retried too, so it should be safe to repeat."""
        self.require_space()
        return self._execute(cypher, parameters, RoutingControl.WRITE)

    def transaction(self, work: Callable[[ManagedTransaction], T]) -> T:
        """Call `work(tx)` in one write transaction, again after a transient error."""
        self.require_space()
        with self.session() as session:
            return session.execute_write(work)

    def stream(self, cypher: str, /, **parameters: Any) -> Iterator[Record]:
        """Yield a long result as it arrives. It is not retried."""
        with self.session(default_access_mode="READ") as session:
            yield from session.run(cypher, _plain(parameters))

    @contextmanager
    def session(self, **options: Any) -> Iterator[Session]:
        """The driver's own session, for what the other methods cannot do, such as `CALL … IN TRANSACTIONS`."""
        with (
            self._explained(),
            self.driver.session(database=self.database, bookmark_manager=self._bookmarks, **options) as session,
        ):
            yield session

    @contextmanager
    def writing(self, holder: str) -> Iterator[None]:
        """Be the one writer: take the lock, claim the database and make the constraints.

        `holder` is the job's name, which a second writer is told. A thread may nest this; other threads wait.
        """
        with self._writer:
            if self._job:
                yield
                return
            try:
                self._job = holder
                self.take_lock()
                yield
            finally:
                self._job = None
                self._lock.close()

    def take_lock(self) -> None:
        """What `writing` does first. Call it again inside `writing` after a restart, which frees the lock."""
        assert self._job, "only inside `writing`"
        self._lock.close()
        with spinner("Preparing the database"):
            schema.check(self)
            self._lock.enter_context(writers_lock(self, self._job))
            schema.claim(self, self._job)

    def require_space(self, needed: int = 0) -> None:
        """Raise if the managed server's disk lacks room for `needed` more bytes."""
        if self.folder:
            require_space(self.folder, needed)

    def _execute(self, cypher: str, parameters: dict[str, Any], routing: RoutingControl) -> list[Record]:
        with self._explained():
            return self.driver.execute_query(
                cypher,
                _plain(parameters),
                routing,
                self.database,
                bookmark_manager_=self._bookmarks,
                result_transformer_=list,
            )

    def _explained(self) -> AbstractContextManager[None]:
        return explained(self.name, managed=self.folder is not None)


def pages(items: Sequence[T], size: int = 20_000) -> Iterator[Sequence[T]]:
    """As many as one query should take, at a time."""
    return (items[first : first + size] for first in range(0, len(items), size))


def _plain(parameters: dict[str, Any]) -> dict[str, Any]:
    # The driver packs a list far faster than an array, and the command line may have hidden numpy from it.
    return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in parameters.items()}
