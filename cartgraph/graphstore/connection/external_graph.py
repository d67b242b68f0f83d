"""Runs a read-only query on another Neo4j database, for `load --cypher … --from …`."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from neo4j import Driver

from cartgraph.core.errors import DatabaseError, SettingsError
from cartgraph.graphstore.connection.address import address_from_environment
from cartgraph.graphstore.connection.connection import Connection

PREFIX = "NEO4J_FROM_"


def read_rows(source: str | Driver, cypher: str) -> Iterator[list[Any]]:
    """Yield the query's column names, and then each of its rows.

    Nodes and relationships become dicts, and numbers and times become text. The query runs in a read transaction, in
    which the server itself refuses any write.
    """
    try:
        with ExitStack() as held:
            if isinstance(source, Driver):
                connection = Connection(source, os.environ.get(f"{PREFIX}DATABASE") or None)
            else:
                connection = _connect(source)
                held.enter_context(connection.driver)
            session = held.enter_context(connection.session(default_access_mode="READ"))
            result = held.enter_context(session.begin_transaction()).run(cypher)
            yield list(result.keys())
            yield from (list(map(_plain, record)) for record in result)
    except (DatabaseError, SettingsError) as error:
        if getattr(error.__cause__, "code", "") == "Neo.ClientError.Statement.AccessMode":
            raise DatabaseError("The query of --cypher would write; make it one that only reads.") from None
        raise DatabaseError(str(error).replace("NEO4J_URI", "--from").replace("NEO4J_", PREFIX)) from None


def _connect(uri: str) -> Connection:
    """Connect with the `NEO4J_FROM_…` credentials. The shop's own password is used only for the shop's own server."""
    own, address = address_from_environment(), address_from_environment(PREFIX, uri)
    if address is None:
        raise SettingsError("--cypher needs a server; name it with --from, like neo4j://localhost:7687.")
    if own and own.uri == address.uri and not address.password:
        address = replace(own, database=address.database or own.database)
    return Connection.connect(address)


def _plain(value: Any) -> Any:
    """Convert a driver value to dicts, lists, text and booleans, as a JSON file would give it."""
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Mapping):  # nodes and relationships too
        return {name: _plain(inner) for name, inner in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else str(value)
