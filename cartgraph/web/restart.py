"""Brings the managed Neo4j back for a process that outlives it, as the next command would."""

import threading

from cartgraph.core.errors import CartgraphError
from cartgraph.core.runtime.progress import log
from cartgraph.shop.workspace import Workspace


class ServerRestarter:
    """Anyone else's server needs no such help: the driver connects again by itself."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._busy = workspace, threading.Lock()

    def nudge(self) -> None:
        """Call it after a database error. It returns at once."""
        if self._workspace.server and self._busy.acquire(blocking=False):
            threading.Thread(target=self._revive).start()

    def _revive(self) -> None:
        try:
            uri = self._workspace.address().uri  # which starts it if need be
            if not self._workspace.store.name.endswith(uri):
                self._workspace.close()  # it has moved to another port
        except CartgraphError as error:
            log.warning("%s", error)
        finally:
            self._busy.release()
