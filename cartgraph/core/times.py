"""Converts between ISO 8601 text and our unit of time, milliseconds since 1970 in UTC."""

from datetime import UTC, date, datetime, timedelta

from cartgraph.core.errors import InputError

EPOCH = datetime.fromtimestamp(0, UTC)


def milliseconds(typed: str | date, option: str) -> int:
    """Parse an ISO date or time into milliseconds since 1970.

    It is in UTC unless it names a zone. `option` is the name by which an error message refers to the value, such as
    "--since".
    """
    try:
        parsed = datetime.fromisoformat(str(typed))
    except ValueError:
        raise InputError(f"{option} {typed} is not a date; write it as 2024-11-30 or 2024-11-30T18:00.") from None
    return (parsed.replace(tzinfo=parsed.tzinfo or UTC) - EPOCH) // timedelta(milliseconds=1)


def to_datetime(time: int) -> datetime:
    """Convert milliseconds since 1970 to a datetime in UTC."""
    return EPOCH + timedelta(milliseconds=time)


def iso(time: int) -> str:
    """Format milliseconds since 1970 as ISO 8601, to the second."""
    return to_datetime(time).isoformat(timespec="seconds")
