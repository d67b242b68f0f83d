"""Rows of cells under a header, as CSV files and workbooks have them."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cartgraph.loaders.formats.rows import LINE, MAX_COLUMNS, column_names, faults

MAX_TITLE_ROWS = 50
CELLS = pa.list_(pa.string())

Known = Callable[[str], bool]


def find_header(rows: Sequence[Sequence[str]], known: Known) -> tuple[tuple[int, int], int]:
    """How good the best header among the first rows is, and its position. Titles may stand above it."""
    familiar = [sum(map(known, row[:MAX_COLUMNS])) for row in rows]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    at = int(np.argmax(familiar if any(familiar) else filled))
    return (familiar[at], filled[at]), at


def header_names(header: Sequence[str]) -> list[str]:
    """Without the empty cells that a spreadsheet leaves at the end."""
    return column_names(header[: max((at + 1 for at, cell in enumerate(header) if cell.strip()), default=0)])


def from_cells(names: list[str], lines: Sequence[int] | np.ndarray, cells: pa.ListArray) -> Iterable[pa.Table]:
    """The rows that fit the header, then those that do not. Empty rows and repeats of the header are neither."""
    line = np.asarray(lines, np.int64)
    text = pc.utf8_trim_whitespace(cells.values)
    starts = cells.offsets.to_numpy()
    filled = np.append(0, np.cumsum(pc.binary_length(text).to_numpy() > 0))
    first, stop = starts[:-1], starts[1:]
    used = filled[stop] > filled[first]
    short = used & (stop - first < len(names))
    long = used & (filled[stop] > filled[np.minimum(first + len(names), stop)])
    fits = used & ~short & ~long
    table = pa.table({name: text.take(first[fits] + at) for at, name in enumerate(names)} | {LINE: line[fits]})
    yield _without_header(table, names)
    yield from _misfits(line[short], "fewer fields than the header")
    yield from _misfits(line[long], "more fields than the header")


def _without_header(table: pa.Table, names: list[str]) -> pa.Table:
    differs = pa.scalar(False)
    for name in names:
        differs = pc.or_(differs, pc.not_equal(table[name], name.strip()))
        if pc.all(differs).as_py():
            return table
    return table.filter(differs)


def _misfits(lines: np.ndarray, fault: str) -> Iterator[pa.Table]:
    if len(lines):
        yield faults([(line, fault) for line in lines.tolist()])
