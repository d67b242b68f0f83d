"""What a managed server keeps between commands: its password, its ports and its process id."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

from cartgraph.core.errors import DatabaseError
from cartgraph.graphstore.connection.address import Address
from cartgraph.graphstore.server.configuration import LOOPBACK

FILE = "server.json"


@dataclass(frozen=True)
class State:
    """The managed server's password, ports and process id, as kept in `server.json`."""

    password: str = field(repr=False)
    bolt_port: int = 0
    http_port: int = 0
    pid: int | None = None  # set only once the server answers

    @property
    def address(self) -> Address:
        """The server's Bolt address, with its credentials."""
        return Address(f"bolt://{LOOPBACK}:{self.bolt_port}", "neo4j", self.password, "neo4j")

    @property
    def browser(self) -> str:
        """The URL of Neo4j Browser on this server."""
        return f"http://{LOOPBACK}:{self.http_port}/browser/"

    def save(self, folder: Path) -> None:
        """Replace the file atomically. Only its owner can read it."""
        draft = folder / f"{FILE}.part"
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8") as file:
            json.dump(asdict(self), file)
            file.flush()
            os.fsync(file.fileno())  # the only copy of the password
        draft.replace(folder / FILE)


def read_state(folder: Path) -> State | None:
    """Read `server.json`, or return None if the server has never been set up."""
    try:
        return State(**json.loads((folder / FILE).read_text(encoding="utf-8")))
    except FileNotFoundError:
        return None
    except (ValueError, TypeError):
        raise DatabaseError(f"{folder / FILE} is damaged; delete it, and a new password will be made.") from None
