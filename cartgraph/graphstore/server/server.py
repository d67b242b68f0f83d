"""Starts, finds and stops one home's server."""

import secrets
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
from filelock import FileLock

from cartgraph.core.errors import DatabaseError
from cartgraph.core.runtime.progress import log, spinner
from cartgraph.graphstore.connection.disk_space import require_space
from cartgraph.graphstore.server import java, staging
from cartgraph.graphstore.server.configuration import choose_ports, write_conf
from cartgraph.graphstore.server.state import State, read_state

if TYPE_CHECKING:
    from cartgraph.core.settings.database import DatabaseSettings

POLL_SECONDS = 0.05
STOP_SECONDS = 60


class Server:
    """The managed Neo4j server whose files are in `HOME/neo4j`. Any number of processes may control it."""

    def __init__(self, home: Path) -> None:
        self.folder = (home / "neo4j").resolve()
        self.output = self.folder / "console.log"
        self._file_lock = FileLock(self.folder / "server.lock")

    def running(self) -> State | None:
        """Return the server's state if it has started and its process is still there, or else None."""
        state = read_state(self.folder)
        return state if state and state.pid and java.is_server(self.folder, _command_line(state.pid)) else None

    def start(self, settings: "DatabaseSettings") -> State:
        """Start the server, unless it is running. Of two commands that do so at once, one waits for the other."""
        with self._exclusive():
            if state := self.running():
                return state
            self.stop()  # a command that was killed while it waited leaves a Java process that no state names
            staging.apply_or_discard(self.folder)
            require_space(self.folder)
            state = read_state(self.folder) or self._set_password(settings)
            bolt_port, http_port = choose_ports(settings, state.bolt_port, state.http_port)
            if state.bolt_port not in (0, bolt_port):
                log.warning("Neo4j moves from port %d to %d; run `cartgraph db env` again.", state.bolt_port, bolt_port)
            write_conf(self.folder, settings, bolt_port, http_port)
            log.info("Starting Neo4j in %s", self.folder)
            with spinner("Starting Neo4j"):
                state = State(state.password, bolt_port, http_port, self._launch(settings))
            state.save(self.folder)
            return state

    def stop(self, seconds: float = STOP_SECONDS) -> bool:
        """Stop the server, and say whether there was one. Killing one that hangs loses no committed write."""
        if not self.folder.exists():
            return False
        with self._exclusive():
            found = self._processes(java.is_server) + self._processes(java.is_admin)
            # From here on, other commands must wait for a new server rather than connect to this one.
            with suppress(DatabaseError, OSError):
                if (state := read_state(self.folder)) and state.pid:
                    replace(state, pid=None).save(self.folder)
            with spinner("Stopping Neo4j"):
                for process in found:
                    _terminate(process, seconds)
            return bool(found)

    def rebuild(
        self,
        settings: "DatabaseSettings",
        importing: Sequence[str] = (),
        cwd: Path | None = None,
        ready: Callable[[], object] = lambda: None,
    ) -> None:
        """Replace the database's files with new ones, and restart the server on them.

        The new graph is empty, or is what `neo4j-admin database import full` reads when it is run in `cwd` with the
        arguments `importing`. `ready` is called just before the swap. The old graph serves during the import, and stays
        if that fails or is killed, or if `ready` raises. The restart frees the writers' lock, so call `Store.take_lock`
        next.
        """
        with self._exclusive():
            for orphan in self._processes(java.is_admin):
                _terminate(orphan, 0)
            staging.prepare(self.folder)
            try:
                if importing:
                    command = ["database", "import", "full", staging.STAGING, "--overwrite-destination=true"]
                    java.run_admin(self.folder, settings, [*command, *importing], cwd)
                ready()
                self.stop()
                staging.commit(self.folder)
            finally:
                staging.apply_or_discard(self.folder)
            self.start(settings)

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        """Hold the file lock that lets one process at a time start, stop or rebuild the server."""
        # Neo4j makes its files readable by all, so the folder is what keeps them private.
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        with self._file_lock:
            yield

    def _set_password(self, settings: "DatabaseSettings") -> State:
        """Give a new server a random password, and save it."""
        state = State(secrets.token_hex(24))
        # If the state was lost, the old password is still in the system database, which holds nothing of the shop's.
        for part in staging.PARTS:
            shutil.rmtree(self.folder / "data" / part / "system", ignore_errors=True)
        write_conf(self.folder, settings, 0, 0)
        java.run_admin(self.folder, settings, ["dbms", "set-initial-password", state.password])
        (self.folder / "data" / "dbms" / "auth.ini").chmod(0o600)
        state.save(self.folder)
        return state

    def _launch(self, settings: "DatabaseSettings") -> int:
        """Start the Java process, wait until it has opened the graph, and return its process id."""
        debug = self.folder / "logs" / "debug.log"
        earlier = debug.stat().st_size if debug.exists() else 0
        child = java.spawn_server(self.folder, settings, self.output)
        deadline = time.monotonic() + settings.start_seconds
        try:
            while b" Started." not in self.output.read_bytes():
                if child.poll() is not None:
                    cause = java.cause(self.output.read_text(encoding="utf-8", errors="replace"))
                    raise DatabaseError(f"Neo4j failed to start ({cause}); its log is {self.output}.")
                if time.monotonic() > deadline:
                    raise DatabaseError(
                        f"Neo4j did not start in {settings.start_seconds:g} s; see {self.output}, "
                        "or raise start_seconds under [database] in cartgraph.toml."
                    )
                time.sleep(POLL_SECONDS)
            # The server calls itself started even when the graph's own files would not open.
            if failure := debug.read_bytes()[earlier:].partition(b"Failed to start DatabaseId")[2]:
                cause = java.cause(failure.decode(errors="replace"))
                raise DatabaseError(f"Neo4j cannot open the graph ({cause}); see {debug}, or restore a backup.")
        except BaseException:
            child.kill()
            child.wait()
            raise
        return child.pid

    def _processes(self, wanted: Callable[[Path, list[str]], bool]) -> list[psutil.Process]:
        """List the processes whose command line `wanted` recognises as this folder's."""
        return [process for process in psutil.process_iter() if wanted(self.folder, _command_line(process.pid))]


def _command_line(pid: int) -> list[str]:
    """Return a process's arguments, or none if it has ended or belongs to another user."""
    try:
        return psutil.Process(pid).cmdline()
    except psutil.Error:
        return []


def _terminate(process: psutil.Process, seconds: float) -> None:
    """Terminate a process and wait for it, and kill it if it takes more than `seconds`."""
    with suppress(psutil.NoSuchProcess):
        for signal, patience in ((process.terminate, seconds), (process.kill, STOP_SECONDS)):
            signal()
            deadline = time.monotonic() + patience
            while time.monotonic() < deadline:
                # A container often has no init to reap zombies, and psutil's own wait would never end there.
                if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
                    return
                time.sleep(POLL_SECONDS)
