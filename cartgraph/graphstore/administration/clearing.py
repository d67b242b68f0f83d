"""Empties the graph for a restore, in a way that keeps other writers out and survives a kill at any point."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from cartgraph.core.settings.database import DatabaseSettings
from cartgraph.cypher import query
from cartgraph.graphstore import schema
from cartgraph.graphstore.connection.store import Store
from cartgraph.graphstore.server import Server

KEPT_LABEL = "Forgotten"


def clear_in_place(store: Store, before_deleting: Callable[[], None]) -> None:
    """Delete the shop's nodes, except the hashes of forgotten customers, and mark the graph as being restored.

    `before_deleting` is called once no more events can be posted.
    """
    _refuse_posts(store)
    before_deleting()
    schema.clear(store, keep=[KEPT_LABEL], restoring=True)


def clear_on_new_files(
    store: Store, server: Server, settings: DatabaseSettings, before_deleting: Callable[[], None]
) -> None:
    """Like `clear_in_place`, but restart the managed server on new files, which hold none of the old graph's bytes.

    The restart frees the writers' lock. The new files are therefore built with the `restoring` flag already set, so any
    other writer that gets the lock first gives it up at once.
    """

    def before_restart() -> None:
        """Stop accepting posted events, and then call `before_deleting`."""
        _refuse_posts(store)
        before_deleting()

    hashes = store.read(query("backup/ids", Label=KEPT_LABEL))[0]["ids"]
    files = {
        schema.STATE_LABEL: ["id,format:long,restoring:boolean", f"shop,{schema.FORMAT},true"],
        KEPT_LABEL: ["id", *hashes],
    }
    with tempfile.TemporaryDirectory() as folder:
        for label, lines in files.items():
            Path(folder, f"{label}.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        server.rebuild(settings, [f"--nodes={label}={label}.csv" for label in files], Path(folder), before_restart)
    store.take_lock()


def _refuse_posts(store: Store) -> None:
    """Wait for any post that is being written, and set the `restoring` flag, so that later posts are refused."""
    with store.event_lock():
        schema.mark(store, restoring=True)
