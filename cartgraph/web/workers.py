"""A pre-fork supervisor: runs a function in several worker processes, and replaces any that dies."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, Self

from cartgraph.core.errors import CartgraphError
from cartgraph.core.runtime.progress import log

# A fork server imports the libraries once, and the workers that it forks share those pages. Elsewhere forking is
# unsafe or missing, and each worker is a new interpreter.
START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
RESTART_PAUSE_SECONDS = 1
STOP_SECONDS = 15

# It is given a function to call once it can serve. It must be picklable, like a `partial` of a module's function.
WorkerFunction = Callable[[Callable[[], None]], None]


class WorkerPool:
    """A pool of `count` processes that each run `work`.

    Entering waits until all are ready, and leaving stops them. `preload` names the modules to import once, before
    forking.
    """

    def __init__(self, work: WorkerFunction, count: int, preload: Sequence[str] = ()) -> None:
        self._work, self._count = work, count
        self._context: Any = multiprocessing.get_context(START_METHOD)
        if START_METHOD == "forkserver":
            self._context.set_forkserver_preload(list(preload))
        self._workers: dict[BaseProcess, Connection] = {}  # each with the pipe on which it says that it is ready

    def __enter__(self) -> Self:
        """Start the workers, and wait until each is ready. If one fails to start, stop them all and raise."""
        try:
            for _ in range(self._count):
                self._start_worker()
            for pipe in self._workers.values():
                pipe.recv()
        except BaseException as error:
            self.__exit__()
            if isinstance(error, EOFError):
                raise CartgraphError("A worker ended while it was starting; try fewer with --workers.") from None
            raise
        return self

    def supervise(self) -> None:
        """Replace workers as they die, until this process is interrupted."""
        while True:
            wait([worker.sentinel for worker in self._workers])
            time.sleep(RESTART_PAUSE_SECONDS)
            for worker in [worker for worker in self._workers if not worker.is_alive()]:
                log.warning("Worker %s ended with code %s; starting another.", worker.pid, worker.exitcode)
                self._workers.pop(worker).close()
                self._start_worker()

    def __exit__(self, *_: object) -> None:
        """Ask every worker to stop, and kill any that is still running after STOP_SECONDS."""
        for worker in self._workers:
            worker.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for worker in self._workers:
            worker.join(max(deadline - time.monotonic(), 0))
            worker.kill()

    def _start_worker(self) -> None:
        """Start one worker process, with a pipe on which it reports that it is ready."""
        ours, theirs = self._context.Pipe(duplex=False)
        with theirs:
            worker = self._context.Process(target=_run_worker, args=(self._work, theirs))
            worker.start()
        self._workers[worker] = ours


def _run_worker(work: WorkerFunction, pipe: Connection) -> None:
    """Run `work` in a worker process, giving it a callback that tells the supervisor that it is ready."""
    work(lambda: pipe.send("ready"))
