"""The writers' lock: a transaction left open, which Neo4j ends by itself when its holder dies."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from neo4j.exceptions import DriverError, Neo4jError

from cartgraph.core.errors import Busy
from cartgraph.cypher import query
from cartgraph.graphstore.schema import constrain

if TYPE_CHECKING:
    from cartgraph.graphstore.connection.store import Store

# Long enough for Neo4j to notice a dead holder, and for a short job to finish.
PATIENCE_SECONDS = 3.0
POLL_SECONDS = 0.1


def holder(store: "Store") -> str | None:
    """Who holds the lock, and since when."""
    # On a cluster, only the server that takes writes sees the transaction.
    with store.session() as session:
        database = store.database or session.run(query("schema/database")).value()[0]
        found = session.run(query("schema/holder"), database=database).data()
    return f"{found[0]['holder']} since {found[0]['since'][:19].replace('T', ' ')} UTC" if found else None


@contextmanager
def writers_lock(store: "Store", job: str) -> Iterator[None]:
    """Hold the lock, or say who does. Of two writers that ask in the same instant, one waits for the other."""
    constrain(store, ["CartgraphLock"])
    deadline = time.monotonic() + PATIENCE_SECONDS
    while other := holder(store):
        if time.monotonic() > deadline:
            raise Busy(f"The database is being written by {other}; run this again when that has finished.")
        time.sleep(POLL_SECONDS)
    name = f"`{job}` (process {os.getpid()} on {socket.gethostname()})"
    with store.session() as session, ExitStack() as held:
        transaction = session.begin_transaction(metadata={"cartgraph_writer": name}, timeout=0)

        @held.callback
        def release() -> None:
            with suppress(DriverError, Neo4jError):  # a server that restarted has released it already
                transaction.close()

        transaction.run(query("schema/lock")).consume()
        yield
