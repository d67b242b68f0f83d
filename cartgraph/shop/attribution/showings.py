"""Issues recommendation ids, and counts how often each placement is shown without a write for each request."""

import atexit
import threading
import time
from collections import Counter

from cartgraph.core.errors import CartgraphError
from cartgraph.core.ids import key_of
from cartgraph.core.runtime.progress import log
from cartgraph.core.signing import IdSigner
from cartgraph.graphstore import attribution
from cartgraph.shop.workspace import Workspace

FLUSH_SECONDS = 1.0
RETRY_SECONDS = 30.0


class ShowingCounter:
    """A write-behind counter of showings (lists served) by placement and hour. Threads may share it.

    Counts collect in memory for a second, and are then added to those in the graph, so any number of processes can
    count at once.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.recommendation_ids = IdSigner(key_of(workspace.home), "recommendation ids")
        self._unwritten = Counter[tuple[str, int]]()  # by placement and the hour's start
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()  # guards the two above
        self._flushing = threading.Lock()
        self._has_constraints = False

    def record(self, placement: str, shown: bool = True) -> str:
        """Return a new recommendation id for one list of a placement, and count the list if it will be `shown`."""
        if shown:
            hour = attribution.hour_of(time.time_ns() // 1_000_000)
            with self._lock:
                self._unwritten[placement, hour] += 1
                self._schedule_flush(FLUSH_SECONDS)
        return self.recommendation_ids.issue(placement)

    def flush(self, retry: bool = True) -> None:
        """Write the counts now. If Neo4j cannot take them they are kept, and with `retry` tried again later."""
        with self._flushing:
            with self._lock:
                counts, self._unwritten = self._unwritten, Counter()
                if self._timer:
                    self._timer.cancel()
                    self._timer = None
                    atexit.unregister(self.flush)
            if not counts:
                return
            try:
                self._write(counts)
            except CartgraphError as error:
                log.warning("%s showings are not counted yet. %s", f"{counts.total():,}", error)
                with self._lock:
                    self._unwritten += counts
                    if retry:
                        self._schedule_flush(RETRY_SECONDS)

    def _write(self, counts: Counter[tuple[str, int]]) -> None:
        """Add the counts to those in the graph. The first call also creates the uniqueness constraints."""
        if not self._has_constraints:
            attribution.make_constraints(self._workspace.store)
            self._has_constraints = True
        attribution.add_showings(self._workspace.store, counts)

    def _schedule_flush(self, seconds: float) -> None:
        """Flush after a delay or at exit, whichever comes first. Call it with the lock held."""
        if self._timer is None:
            self._timer = threading.Timer(seconds, self.flush)
            self._timer.daemon = True
            self._timer.start()
            atexit.register(self.flush)
