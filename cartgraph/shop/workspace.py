"""What every verb works on: a home, its settings, and a connection that opens on first use."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from neo4j import Driver

    from cartgraph.core.settings import Settings
    from cartgraph.graphstore.store import Store


class Workspace:
    """One shop. A verb is a function that takes one as its first argument."""

    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, driver: "Driver | None" = None, database: str | None = None
    ) -> None:
        self.home = Path(home or os.environ.get("CARTGRAPH_HOME") or ".cartgraph").expanduser().resolve()
        self._driver, self._database = driver, database

    @cached_property
    def settings(self) -> "Settings":
        from cartgraph.core.settings import read_settings

        return read_settings(self.home / "cartgraph.toml")

    @cached_property
    def store(self) -> "Store":
        raise NotImplementedError

    def close(self) -> None:
        """Close the connection, unless it is the caller's own. The managed server keeps running."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
