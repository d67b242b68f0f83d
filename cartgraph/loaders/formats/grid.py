"""Rows of cells, as CSV files and workbooks have them: finding their header, and turning them into batches."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.loaders.formats.rows import LINE, MAX_COLUMNS, column_names, fault_batch

MAX_TITLE_ROWS = 50
CELLS = pa.list_(pa.string())
# A number, a date, an e-mail address or a long hexadecimal id, which no column is named.
VALUE = re.compile(r"[-+]?\d[\d\s.,:/TZ+-]*|\S+@\S+|[0-9a-f-]{16,}")


@dataclass(frozen=True)
class ReadHints:
    """The options for reading a file.

    `is_column_name` tests whether a cell is a known column name, which is how the header row is found. `baskets` says
    that each line lists the products of one order.
    """

    is_column_name: Callable[[str], bool]
    encoding: str = "utf-8-sig"
    has_header: bool | None = None  # None leaves it to the first rows
    names: Sequence[str] = ()  # of the columns of a file that has no header
    baskets: bool = False


class Header(NamedTuple):
    """Where a grid's data starts, and what its columns are called."""

    score: tuple[int, int]  # its known names and its filled cells, to choose among delimiters or sheets
    cells: Sequence[str]
    first_row: int  # the position of the first row of data
    is_missing: bool  # the columns are then named by position: 1, 2, 3

    @property
    def names(self) -> list[str]:
        """The columns' names, without the empty cells that a spreadsheet leaves at the end of a header."""
        return column_names(
            self.cells[: max((at + 1 for at, cell in enumerate(self.cells) if cell.strip()), default=0)]
        )


def find_header(rows: Sequence[Sequence[str]], hints: ReadHints) -> Header:
    """Find the header among a grid's first rows, below any titles. It is the row with the most known names."""
    known = [sum(map(hints.is_column_name, row[:MAX_COLUMNS])) for row in rows]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    has_values = [any(VALUE.fullmatch(cell.strip()) for cell in row) for row in rows]
    first_wide = next((at for at, count in enumerate(filled) if count > max(filled) / 2), 0)
    at = int(np.argmax(known)) if any(known) and hints.has_header is not False else first_wide
    # A row of data may happen to hold a known name, such as the genre "Action".
    if at > first_wide and filled[first_wide] >= filled[at] > 1 and (has_values[at] or known[at] == 1):
        at = first_wide
    score = known[at], filled[at]
    if hints.names:
        return Header(score, hints.names, 0, False)
    if hints.has_header is False or (hints.has_header is None and has_values[at] and not known[at]):
        start = next((at for at, count in enumerate(filled) if count), 0) if hints.has_header is False else at
        return Header((0, filled[at]), [str(n + 1) for n in range(len(rows[at]))], start, True)
    return Header(score, rows[at], at + 1, False)


def from_cells(header: Header, lines: Sequence[int] | np.ndarray, cells: pa.ListArray) -> Iterable[pa.Table]:
    """Turn rows of cells into a batch of the rows that fit the header, followed by batches of faults for the others.

    `lines` holds each row's line number. Empty rows and repeats of the header are dropped silently.
    """
    names, line = header.names, np.asarray(lines, np.int64)  # (rows,)
    text = pc.utf8_trim_whitespace(cells.values)  # (cells of all rows,)
    offsets = cells.offsets.to_numpy()
    start, stop = offsets[:-1], offsets[1:]  # (rows,) each row's place in `text`
    filled_before = np.append(0, np.cumsum(pc.binary_length(text).to_numpy() > 0))  # (cells + 1,)
    is_used = filled_before[stop] > filled_before[start]
    is_short = is_used & (stop - start < len(names))
    is_long = is_used & (filled_before[stop] > filled_before[np.minimum(start + len(names), stop)])
    fits = is_used & ~is_short & ~is_long
    table = pa.table({name: text.take(start[fits] + at) for at, name in enumerate(names)} | {LINE: line[fits]})
    yield table.replace_schema_metadata({"headerless": "yes"}) if header.is_missing else _without_header(table, names)
    yield from _faults(line[is_short], "fewer fields than the header")
    yield from _faults(line[is_long], "more fields than the header")


def _without_header(table: pa.Table, names: list[str]) -> pa.Table:
    """Drop the repeats of the header that joining several exports leaves."""
    differs = pa.scalar(False)
    for name in names:
        differs = pc.or_(differs, pc.not_equal(table[name], name.strip()))
        if pc.all(differs).as_py():
            return table
    return table.filter(differs)


def _faults(lines: np.ndarray, fault: str) -> Iterator[pa.Table]:
    """Yield one batch that reports this fault for these line numbers, or nothing if there are none."""
    if len(lines):
        yield fault_batch([(line, fault) for line in lines.tolist()])
