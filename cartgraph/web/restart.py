"""Restarts the managed Neo4j for a long-running server, as the next command would."""

import threading

from cartgraph.core.errors import CartgraphError
from cartgraph.core.runtime.progress import log
from cartgraph.shop.workspace import Workspace


class ServerRestarter:
    """Starts the managed Neo4j again after it has died. With any other server, the driver reconnects by itself."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._checking = workspace, threading.Lock()

    def restart_if_down(self) -> None:
        """Check the managed Neo4j in a background thread, and start it if it is down. Only one check runs at a time."""
        if self._workspace.server and self._checking.acquire(blocking=False):
            threading.Thread(target=self._restart).start()

    def _restart(self) -> None:
        """Start the server if it is down, and drop our connection if it came back on another port."""
        try:
            uri = self._workspace.address().uri  # which starts it if need be
            if not self._workspace.store.name.endswith(uri):
                self._workspace.close()  # it has moved to another port
        except CartgraphError as error:
            log.warning("%s", error)
        finally:
            self._checking.release()
