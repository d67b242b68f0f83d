"""The spool's time zone, and what the letters after a time mean, as in `09:30 CEST`."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import duckdb

from cartgraph.core.errors import SettingsError
from cartgraph.loaders.parsing.sql import quoted

# CST and IST are left out, since each is in use in several distant places.
ZONE_LETTERS = {
    "+00": "Z UT UTC GMT WET",
    "+01": "BST CET MEZ WEST WAT",
    "+02": "CEST MESZ EET SAST",
    "+03": "EEST MSK EAT",
    "+08": "AWST HKT SGT",
    "+09": "JST KST",
    "+09:30": "ACST",
    "+10": "AEST",
    "+10:30": "ACDT",
    "+11": "AEDT",
    "+12": "NZST",
    "+13": "NZDT",
    "-03": "BRT ADT",
    "-04": "EDT",
    "-05": "EST CDT",
    "-06": "MDT",
    "-07": "MST PDT",
    "-08": "PST AKDT",
    "-09": "AKST",
    "-10": "HST",
}
US_ZONES = {"eastern": "New_York", "central": "Chicago", "mountain": "Denver", "pacific": "Los_Angeles"}


def zone_named(text: str) -> str | None:
    """Return the offset, letters or region for a cell such as `+02:00`, `CET` or `Paris`, or None."""
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?", text):
        return f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}"
    if any(text.upper() in letters.split() for letters in ZONE_LETTERS.values()):
        return text
    american = re.fullmatch(r"(\w+) Time \(US & Canada\)", text)
    city = US_ZONES.get(american[1].lower(), "") if american else text
    return _regions().get(city.lower().replace(" ", "_"))


@cache
def _regions() -> dict[str, str]:
    """Return each region of the tz database by its name, and by its city's, in lower case."""
    regions = sorted(name for name in available_timezones() if "/" in name)
    cities = {name.rpartition("/")[2].lower(): name for name in regions if not name.startswith(("US/", "Canada/"))}
    return cities | {name.lower(): name for name in regions}


def set_time_zone(db: duckdb.DuckDBPyConnection, name: str) -> None:
    """Set the time zone in which DuckDB reads times that name none, and define the macro `zone_offset`.

    The macro maps an abbreviation to its offset. The zone's own abbreviations, such as CST, take their local meaning.
    """
    try:
        db.execute(f"SET GLOBAL TimeZone = {quoted(name)}")
    except duckdb.Error:
        raise SettingsError(f"There is no time zone {name!r}; name one like Europe/Paris.") from None
    offsets = {letters: offset for offset, names in ZONE_LETTERS.items() for letters in names.split()}
    with suppress(ZoneInfoNotFoundError, ValueError):
        seasons = [datetime(datetime.now().year, month, 1, tzinfo=ZoneInfo(name)) for month in (1, 7)]
        offsets |= {f"{day:%Z}": f"{day:%z}" for day in seasons}
    db.execute(f"CREATE OR REPLACE MACRO zone_offset(letters) AS MAP {offsets}[letters]")
