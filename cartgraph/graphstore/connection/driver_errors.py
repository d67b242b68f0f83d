"""Translates the Neo4j driver's exceptions into one-sentence errors that name a fix."""

from collections.abc import Iterator
from contextlib import contextmanager

from neo4j import exceptions

from cartgraph.core.errors import DatabaseError


@contextmanager
def translate_driver_errors(server: str, managed: bool) -> Iterator[None]:
    """Re-raise the driver's exceptions as `DatabaseError`.

    `server` is what the message calls Neo4j. `managed` says that cartgraph runs this server, which changes the advice.
    """
    try:
        yield
    except (exceptions.Neo4jError, exceptions.DriverError) as error:
        raise DatabaseError(_error_message(error, server, managed)) from error


def _error_message(error: Exception, server: str, managed: bool) -> str:
    """Return one sentence with the cause and the fix, which differs between the managed server and the user's own."""
    code = getattr(error, "code", None) or ""
    if code.endswith("AuthenticationRateLimit"):
        return f"{server} has had too many wrong passwords; check NEO4J_PASSWORD, and try again in a few seconds."
    if isinstance(error, exceptions.AuthError):
        if managed:
            return f"{server} refused the home's password; if it was changed, put the new one in neo4j/server.json."
        return f"{server} refused the user name or password; check NEO4J_USERNAME and NEO4J_PASSWORD."
    if isinstance(error, exceptions.ServiceUnavailable | exceptions.SessionExpired):
        if managed:
            return f"{server} stopped answering; try again, which restarts it."
        return f"{server} cannot be reached; check that it is running and that NEO4J_URI names its Bolt port."
    if code.endswith("DatabaseNotFound"):
        return f"{server} has no such database; check NEO4J_DATABASE."
    if "OutOfMemory" in code:
        setting = "heap_mb under [database] in cartgraph.toml, then run `cartgraph db stop`" if managed else "its heap"
        return f"{server} ran out of memory; raise {setting}."
    message = (getattr(error, "message", None) or str(error) or type(error).__name__).splitlines()[0].rstrip(".")
    if code.endswith("DatabaseUnavailable") and managed:
        return f"{server} is out of service ({message}); check the disk's free space, then run `cartgraph db stop`."
    return f"{server} reported an error: {message}."
