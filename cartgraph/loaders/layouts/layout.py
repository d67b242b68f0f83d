"""A layout: the columns by which an export is known, and where each of our fields is in it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

COLUMN = re.compile(r"`([^`]+)`")


def squash(name: str) -> str:
    """Letter case, spaces and punctuation do not tell names apart."""
    return re.sub(r"[\W_]", "", name.lower())


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def selected(columns: Mapping[str, str]) -> str:
    return ", ".join(f'{sql} AS "{name}"' for name, sql in columns.items())


def find(wanted: str, columns: Iterable[str]) -> str | None:
    """The column called `wanted`, which may be `this|that`."""
    squashed = {squash(column): column for column in reversed(list(columns))}
    return next((squashed[name] for name in map(squash, wanted.split("|")) if name and name in squashed), None)


@dataclass(frozen=True)
class Layout:
    """Each field is DuckDB SQL that gives text, with the file's columns between backticks. An empty cell and a
    missing column are NULL, and `line` is the row's line. The field `skip` gives a reason to pass a row over."""

    name: str
    kind: str  # events, products, customers or triples
    marks: tuple[str, ...]  # a file with all of these columns has this layout
    fields: Mapping[str, str] = field(default_factory=dict)
    rows: str = "raw"  # what the fields are selected from
    file: str = ""  # a file with no header is known by its name, and `marks` are then its columns
    beside: "Layout | None" = None  # another file in the same folder, whose product ids `beside` lists
    # Its rows each state one thing about a product, so an empty field says nothing.
    sparse: bool = False

    def fits(self, columns: Iterable[str]) -> bool:
        return all(find(mark, columns) for mark in self.marks)


def filled_in(sql: str, columns: Iterable[str], cell: Callable[[str], str]) -> str:
    """The SQL with `cell(column)` for each name between backticks."""
    return COLUMN.sub(lambda found: cell(column) if (column := find(found[1], columns)) else "NULL::VARCHAR", sql)


def columns_in(sql: str, columns: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (find(name, columns) for name in COLUMN.findall(sql)))))
