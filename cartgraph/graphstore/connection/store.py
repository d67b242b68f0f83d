"""The shop's database: a connection, and the two locks that keep its writers apart.

- The writers' lock lets one job run at a time, such as a load, a publish or a backup. A job holds it throughout.
- The event lock is held for a moment by whoever reads, merges and rewrites event relationships. Posted events take
  only this one, so they are stored between the batches of a running job.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from neo4j import Driver, ManagedTransaction

from cartgraph.core.runtime.progress import spinner
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection import lock
from cartgraph.graphstore.connection.connection import Connection

T = TypeVar("T")

POST_SECONDS = 60  # the longest that posted events may take, with their wait for the event lock


class Store(Connection):
    """A connection to a shop's database, with the writers' lock and the event lock that this module describes.

    If a lock that it holds is lost, as when Neo4j restarts, none of its later writes commits.
    """

    def __init__(
        self, driver: Driver, database: str | None = None, *, name: str = "Neo4j", folder: Path | None = None
    ) -> None:
        super().__init__(driver, database, name=name, folder=folder)
        self.migrate: Callable[[], None] = lambda: None  # brings an older graph up to date; the workspace sets it
        self._job_thread = threading.RLock()
        self._job: str | None = None
        self._writers_lock: lock.HeldLock | None = None
        self._event_locks: dict[int, lock.HeldLock] = {}  # by the id of the thread that holds it

    @contextmanager
    def writing(self, job: str) -> Iterator[None]:
        """Hold the writers' lock for a job such as a load or a publish, so that no other job changes the graph.

        The database is first set up, and migrated from an older format, if need be. Another process that asks for the
        lock gets a `Busy` error that names `job`. A thread may nest this, and the other threads of this process wait.
        """
        with self._job_thread:
            if self._job:
                yield
                return
            try:
                self._job = job
                self._lock_and_set_up(job)
                yield
            finally:
                self._job = None
                self._release_writers_lock()

    def take_lock(self) -> None:
        """Inside `writing`, take the writers' lock again after restarting the server, which frees both locks."""
        assert self._job, "only inside `writing`"
        if held := self._event_locks.get(threading.get_ident()):
            held.release()
        self._release_writers_lock()
        self._lock_and_set_up(self._job)

    @contextmanager
    def event_lock(self, timeout: float = 0) -> Iterator[None]:
        """Hold the event lock, so that no posted events are written meanwhile. Call it inside `writing`, briefly.

        Whatever was read about events, customers and products before this may have changed. A thread may nest it. A
        `timeout` in seconds limits the wait and the hold together.
        """
        thread = threading.get_ident()
        if thread in self._event_locks:
            yield
            return
        self._event_locks[thread] = lock.take_event_lock(self, timeout)
        try:
            yield
        finally:
            self._event_locks.pop(thread).release()

    @contextmanager
    def posting(self) -> Iterator[None]:
        """Hold the event lock in order to store posted events, whether or not a job is running.

        Raises `Busy` during a restore, a migration or an offline import.
        """
        with self.event_lock(POST_SECONDS):
            if schema.takes_posts(self):
                yield
                return
        if schema.check(self) < schema.FORMAT:
            with self.writing("migration"):
                pass
        # A new database. Every step is safe to repeat, so this need not wait for a job that is doing the same.
        self._create_lock_constraints()
        schema.claim(self, "post events")
        with self.posting():
            yield

    def require_locks(self) -> None:
        """Raise if Neo4j has taken away a lock that this store holds."""
        for held in (self._writers_lock, *self._event_locks.copy().values()):
            if held:
                held.verify()

    def transaction(self, work: Callable[[ManagedTransaction], T]) -> T:
        """Call `work(tx)` in one write transaction, which is rolled back if a lock has been lost meanwhile."""

        def work_then_verify_locks(tx: ManagedTransaction) -> T:
            """Do the work, and then raise before the commit if a lock has been lost."""
            result = work(tx)
            self.require_locks()
            return result

        return super().transaction(work_then_verify_locks)

    def _lock_and_set_up(self, job: str) -> None:
        """Take the writers' lock for `job`, create any missing schema, and migrate a graph in an older format."""
        with spinner("Preparing the database"):
            self._create_lock_constraints()
            self._writers_lock = lock.take_writers_lock(self, job)
            schema.claim(self, job)
        if job != schema.RESTORE:  # which migrates the graph that it brings
            self.migrate()

    def _create_lock_constraints(self) -> None:
        """Create the uniqueness constraints that the locks and the `Cartgraph` node rely on.

        Raises DatabaseError first if the database belongs to another program or has a newer format.
        """
        schema.check(self)
        schema.constrain(self, [lock.LABEL, schema.STATE_LABEL])

    def _release_writers_lock(self) -> None:
        """Release the writers' lock, if this store holds it."""
        held, self._writers_lock = self._writers_lock, None
        if held:
            held.release()


def pages(items: Sequence[T], size: int = 20_000) -> Iterator[Sequence[T]]:
    """Split `items` into consecutive slices that are small enough for one query each."""
    return (items[first : first + size] for first in range(0, len(items), size))
