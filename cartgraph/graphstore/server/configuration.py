"""The managed server's ports, its memory and its neo4j.conf."""

import socket
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from cartgraph.core.errors import DatabaseError
from cartgraph.core.runtime.memory import machine_mb

if TYPE_CHECKING:
    from cartgraph.core.settings.database import DatabaseSettings

LOOPBACK = "127.0.0.1"
TRIES = 30
TEMPLATE = Path(__file__).with_name("neo4j.conf")


def choose_ports(settings: "DatabaseSettings", last_bolt: int, last_http: int) -> tuple[int, int]:
    """Return the Bolt and HTTP ports: those in the settings, or else the last ones if free, or else any free ones."""
    with ExitStack() as held:

        def choose(name: str, fixed: int | None, last: int) -> int:
            """Bind and return the `fixed` port, or else `last`, or else any free one. `name` is the port's setting."""
            # A server that was killed a moment ago holds its ports until its last thread has ended.
            for port in [fixed or last] * TRIES + ([] if fixed else [0]):
                try:
                    return held.enter_context(socket.create_server((LOOPBACK, port))).getsockname()[1]
                except OSError:
                    time.sleep(0.1)
            raise DatabaseError(f"Port {fixed} is taken; free it, or change {name} under [database] in cartgraph.toml.")

        return choose("bolt_port", settings.bolt_port, last_bolt), choose("http_port", settings.http_port, last_http)


def heap_mb(settings: "DatabaseSettings") -> int:
    """Return the Java heap's size: the setting, or an eighth of the machine."""
    # Training runs beside the server and needs most of the machine.
    return settings.heap_mb or min(max(machine_mb() // 8, 512), 16_384)


def page_cache_mb(settings: "DatabaseSettings") -> int:
    """Return the page cache's size: the setting, or a sixth of the machine."""
    # Neo4j takes this only as the graph grows into it.
    return settings.page_cache_mb or max(machine_mb() // 6, 128)


def write_conf(folder: Path, settings: "DatabaseSettings", bolt_port: int, http_port: int) -> None:
    """Write the server's neo4j.conf from the template."""
    text = TEMPLATE.read_text(encoding="utf-8")
    text = text.format(bolt_port=bolt_port, http_port=http_port, page_cache_mb=page_cache_mb(settings))
    (folder / "conf").mkdir(exist_ok=True)
    (folder / "conf" / "neo4j.conf").write_text(text, encoding="utf-8")
