"""Times as options give them and messages show them."""

from datetime import UTC, date, datetime, timedelta

from cartgraph.core.errors import InputError

EPOCH = datetime.fromtimestamp(0, UTC)


def milliseconds(typed: str | date, option: str) -> int:
    """From an ISO date or time, which is in UTC unless it names a zone."""
    try:
        to_datetime = datetime.fromisoformat(str(typed))
    except ValueError:
        raise InputError(f"{option} {typed} is not a date; write it as 2024-11-30 or 2024-11-30T18:00.") from None
    return (to_datetime.replace(tzinfo=to_datetime.tzinfo or UTC) - EPOCH) // timedelta(milliseconds=1)


def to_datetime(time: int) -> datetime:
    return EPOCH + timedelta(milliseconds=time)


def iso(time: int) -> str:
    return to_datetime(time).isoformat(timespec="seconds")
