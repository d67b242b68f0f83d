"""A Neo4j server's address and credentials, to and from the `NEO4J_…` environment variables."""

import os
from dataclasses import dataclass, field

from cartgraph.core.errors import SettingsError


@dataclass(frozen=True)
class Address:
    """Where a Neo4j database is, and how to sign in to it."""

    uri: str
    username: str
    password: str | None = field(repr=False)  # None for a server with authentication off
    database: str | None  # None for the user's home database

    def variables(self) -> dict[str, str]:
        """Return the environment variables that lead a program to this database."""
        values = {"URI": self.uri, "USERNAME": self.username, "PASSWORD": self.password, "DATABASE": self.database}
        return {f"NEO4J_{name}": value for name, value in values.items() if value}


def address_from_environment(prefix: str = "NEO4J_", uri: str = "") -> Address | None:
    """Read an address from the variables that start with `prefix`, or return None if they give no URI.

    A `uri` argument takes the place of the variable.
    """
    if not (uri := (uri or os.environ.get(f"{prefix}URI", "")).strip()):
        return None
    if "@" in uri:  # the driver refuses these too, but messages would then show the password
        raise SettingsError("NEO4J_URI holds a user name or password; put them in NEO4J_USERNAME and NEO4J_PASSWORD.")
    username, password, database = (os.environ.get(prefix + name) for name in ("USERNAME", "PASSWORD", "DATABASE"))
    return Address(uri, username or "neo4j", password or None, database or None)
