"""What a user can say about a file that the file does not say itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from cartgraph.core.errors import InputError

DATE_ORDERS = ("day-first", "month-first")
DECIMAL_MARKS = (".", ",")


class LoadOptionValues(TypedDict, total=False):
    """`LoadOptions` as a verb's keyword arguments."""

    map: Mapping[str, str]
    event: str | None
    event_map: Mapping[str, str]
    urls: Mapping[str, Sequence[str]]
    dates: Literal["day-first", "month-first"] | None
    decimal: Literal[".", ","] | None
    encoding: str


@dataclass(frozen=True)
class LoadOptions:
    map: Mapping[str, str] = field(default_factory=dict)  # field -> column, or "" for none
    event: str | None = None  # of the rows that name none
    event_map: Mapping[str, str] = field(default_factory=dict)  # the file's event name -> ours, or "skip"
    urls: Mapping[str, Sequence[str]] = field(default_factory=dict)  # event -> a web log's addresses
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        for name, value, choices in (("dates", self.dates, DATE_ORDERS), ("decimal", self.decimal, DECIMAL_MARKS)):
            if value is not None and value not in choices:
                raise InputError(f"--{name} is {value!r}; make it {' or '.join(map(repr, choices))}.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"There is no encoding {self.encoding!r}; try cp1252, utf-16 or shift_jis.") from None
