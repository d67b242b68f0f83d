"""The home's managed server. These verbs mean that one, whatever `NEO4J_URI` says."""

from dataclasses import dataclass

from cartgraph.graphstore.server import Server
from cartgraph.shop.workspace import Workspace


@dataclass(frozen=True)
class ServerStatus:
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
    """Whether the managed server is running, and where. This does not start it."""
    server = Server(workspace.home)
    if not (state := server.running()):
        return ServerStatus(False, str(server.folder))
    return ServerStatus(True, str(server.folder), state.address.uri, state.browser, state.pid)


def db_env(workspace: Workspace) -> dict[str, str]:
    """The `NEO4J_…` variables, password included, that lead a program to the managed server. This starts it."""
    return Workspace(workspace.home, managed=True).address().variables()
