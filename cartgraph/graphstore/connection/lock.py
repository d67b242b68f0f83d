"""Locks between processes. Each is a transaction left open, which Neo4j ends by itself when its holder dies."""

import os
import socket
import threading
import time
from contextlib import ExitStack, suppress

from neo4j.exceptions import DriverError, Neo4jError

from cartgraph.core.errors import Busy, DatabaseError
from cartgraph.cypher import query
from cartgraph.graphstore.connection.connection import Connection

LABEL = "CartgraphLock"
# Long enough for Neo4j to notice a dead holder, and for a short job to finish.
PATIENCE_SECONDS = 3.0
POLL_SECONDS = 0.1


class HeldLock:
    """A lock between processes, held as an open Neo4j transaction. Creating one waits until the lock is free.

    `name` is "writer" or "events"; store.py describes the two. `timeout` limits the wait and the hold together, in
    seconds, unless it is 0. `holder` describes this job to others that find the writers' lock taken.
    """

    def __init__(self, connection: Connection, name: str, timeout: float = 0, holder: str | None = None) -> None:
        self._server = connection.name
        self._mutex = threading.Lock()  # a transaction is not thread-safe, and any thread may verify it
        self._released = False
        with ExitStack() as on_failure:
            session = on_failure.enter_context(connection.session())
            self._transaction = session.begin_transaction(metadata={"cartgraph_writer": holder}, timeout=timeout)
            self._transaction.run(query("schema/lock"), name=name).consume()
            self._session = on_failure.pop_all()

    def verify(self) -> None:
        """Raise if the lock's transaction has ended, so that another writer may have the lock by now."""
        with self._mutex:
            if self._released:
                return
            try:
                self._transaction.run(query("schema/ping")).consume()
            except (DriverError, Neo4jError):
                raise DatabaseError(
                    f"This command lost its lock on {self._server}, which restarted or ended the lock's transaction, "
                    "and so stopped writing; run it again."
                ) from None

    def release(self) -> None:
        """Give the lock up. It is safe to repeat."""
        with self._mutex:
            self._released = True
            for close in (self._transaction.close, self._session.close):
                with suppress(DriverError, Neo4jError, DatabaseError):  # a server that restarted has released it
                    close()


def holder(connection: Connection) -> str | None:
    """Return a description of the job that holds the writers' lock, and since when, or None if the lock is free."""
    # On a cluster, only the server that takes writes sees the transaction.
    with connection.session() as session:
        database = connection.database or session.run(query("schema/database")).value()[0]
        found = session.run(query("schema/holder"), database=database).data()
    return f"{found[0]['holder']} since {found[0]['since'][:19].replace('T', ' ')} UTC" if found else None


def take_writers_lock(connection: Connection, job: str) -> HeldLock:
    """Take the writers' lock, which lets one job at a time change the graph, or raise `Busy` naming its holder.

    `job` is this job's name, as others will see it. Of two writers that ask in the same instant, one waits for the
    other to finish.
    """
    deadline = time.monotonic() + PATIENCE_SECONDS
    while other := holder(connection):
        if time.monotonic() > deadline:
            raise Busy(f"The database is being written by {other}; run this again when that has finished.")
        time.sleep(POLL_SECONDS)
    return HeldLock(connection, "writer", holder=f"`{job}` (process {os.getpid()} on {socket.gethostname()})")


def take_event_lock(connection: Connection, timeout: float) -> HeldLock:
    """Wait for the event lock, which guards the rewriting of event relationships, and take it.

    Raises `Busy` after `timeout` seconds, unless that is 0.
    """
    started = time.monotonic()
    try:
        return HeldLock(connection, "events", timeout)
    except DatabaseError:
        if not timeout or time.monotonic() - started < timeout:
            raise
    raise Busy(f"The shop's events are being rewritten by {holder(connection) or 'another job'}; try again shortly.")
