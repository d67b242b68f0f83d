"""The options by which a user says how to read a file, where the file itself does not show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self, TypedDict

from cartgraph.core.errors import InputError

DATE_ORDERS = ("day-first", "month-first")
DECIMAL_MARKS = (".", ",")


class LoadOptionValues(TypedDict, total=False):
    """`LoadOptions` as the keyword arguments of a `Shop` method."""

    map: Mapping[str, str]
    event: str | None
    event_map: Mapping[str, str]
    status_map: Mapping[str, str]
    urls: Mapping[str, Sequence[str]]
    dates: Literal["day-first", "month-first"] | None
    time_format: str | None
    timezone: str | None
    decimal: Literal[".", ","] | None
    encoding: str
    header: bool | None
    baskets: bool
    split: str | None
    layout: str | Path | None
    save_layout: str | Path | None


@dataclass(frozen=True)
class LoadOptions:
    """The options of `cartgraph load` that say how to read a file. docs/data.md describes each."""

    map: Mapping[str, str] = field(default_factory=dict)  # field -> column, or "" for none
    event: str | None = None  # of the rows that name none
    event_map: Mapping[str, str] = field(default_factory=dict)  # the file's event name -> ours, or "skip"
    status_map: Mapping[str, str] = field(default_factory=dict)  # the file's status -> what it means
    urls: Mapping[str, Sequence[str]] = field(default_factory=dict)  # event -> a web log's addresses
    dates: Literal["day-first", "month-first"] | None = None
    time_format: str | None = None  # as for strptime
    timezone: str | None = None  # in place of the setting
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    header: bool | None = None  # None leaves it to the file's first rows
    baskets: bool = False  # each line is one order's product ids
    split: str | None = None  # what separates several products in one cell, or "" for nothing
    layout: str | Path | None = None
    save_layout: str | Path | None = None

    def __post_init__(self) -> None:
        for name, value, choices in (("dates", self.dates, DATE_ORDERS), ("decimal", self.decimal, DECIMAL_MARKS)):
            if value is not None and value not in choices:
                raise InputError(f"--{name} is {value!r}; make it {' or '.join(map(repr, choices))}.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"There is no encoding {self.encoding!r}; try cp1252, utf-16 or shift_jis.") from None

    def given(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        defaults = LoadOptions()
        values = {option.name: getattr(self, option.name) for option in fields(self)}
        return {name: value for name, value in values.items() if value != getattr(defaults, name)}

    def over(self, defaults: Self) -> Self:
        """Return these options merged over `defaults`, such as a layout's, which fill in those that were not given."""
        given = self.given()
        for name in ("map", "event_map", "status_map"):
            given[name] = {**getattr(defaults, name), **getattr(self, name)}
        return replace(defaults, **given)
