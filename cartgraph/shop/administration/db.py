"""Starts, stops and inspects the managed server, the Neo4j that cartgraph runs for a home. It ignores `NEO4J_URI`."""

from dataclasses import dataclass

from cartgraph.graphstore.server import Server
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class ServerStatus:
    """Whether the managed server is running and, if so, its Bolt address, Neo4j Browser's address and its process."""

    running: bool
    folder: str
    uri: str | None = None
    browser: str | None = None
    pid: int | None = None


def db_start(workspace: Workspace) -> ServerStatus:
    """Start the managed server, unless it is running. It runs until `db_stop`."""
    Workspace(workspace.home, managed=True).address()
    return db_status(workspace)


def db_stop(workspace: Workspace) -> bool:
    """Stop the managed server, and say whether it was running."""
    workspace.close()
    return Server(workspace.home).stop()


def db_status(workspace: Workspace) -> ServerStatus:
    """Return whether the managed server is running, and where. This does not start it."""
    server = Server(workspace.home)
    if not (state := server.running()):
        return ServerStatus(False, str(server.folder))
    return ServerStatus(True, str(server.folder), state.address.uri, state.browser, state.pid)


def db_env(workspace: Workspace) -> dict[str, str]:
    """Start the managed server, and return its `NEO4J_…` variables, password included."""
    return Workspace(workspace.home, managed=True).address().variables()
